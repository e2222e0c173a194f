# The agent's replies, in Jinja. Override any of them with Agent(templates=...).
# The tracker reads the questions together with the user's answer, so keep them short and plain.

# Collecting values
started: Okay, {{ task }}.
ask: >-
  {% if kind == "boolean" %}{{ slot | capitalize }}{% if hint %} ({{ hint }}){% endif %}: yes or no?
  {%- elif options %}Which {{ slot }}: {{ options | either }}?
  {%- elif is_count and not many %}How many {{ slot }}{% if hint %} ({{ hint }}){% endif %}?
  {%- else %}What {{ "are" if many else "is" }} the {{ slot }}{% if hint %} ({{ hint }}){% endif %}?
  {%- endif %}
check: "Just to check, {{ slot }}: {{ value }}. Is that right?"
invalid: "I can't use that for the {{ slot }}: {{ reason | sentence }}"
kept: The {{ slot }} is still {{ value }}.
needed: I do need the {{ slot }} to go on.
unclear: >-
  {% if not slot %}Sorry, I didn't get that.
  {%- else %}Sorry, I didn't get the {{ slot }}.
  {%- if kind == "email" %} I need an email address, with an @ in it.
  {%- elif kind in ("integer", "number") %} I need a number.
  {%- elif kind == "date" %} I need a particular day.
  {%- elif kind == "time" %} I need a particular time of day.
  {%- elif kind == "datetime" %} I need a day and a time.
  {%- endif %}{% endif %}
conflict: "Those values don't work together: {{ reason | sentence }}"

# Confirming
confirm: "Please confirm: {{ task }}{% if details %} with {{ details }}{% endif %}. Shall I go ahead?"
need_yes: I need a plain yes before I do this, or tell me what to change.
what_to_change: What should I change?
second_time: This is a new request, and the earlier one still stands.
maybe_twice: If the earlier attempt went through, this will be a second one.

# Outcomes
done: "Done: {{ task }}{% if details %} ({{ details }}){% endif %}. {{ result | sentence }}"
already_done: "That is already done: {{ task }}{% if details %} ({{ details }}){% endif %}."
failed: Sorry, "{{ task }}" failed{% if reason %}{{ ":" }} {{ reason | sentence }}{% else %}.{% endif %}
timed_out: Sorry, "{{ task }}" took too long, so I don't know whether it went through.
unknown: >-
  I started "{{ task }}"{% if details %} ({{ details }}){% endif %},
  but its outcome is unknown: it may or may not have gone through.
retry: Shall I try again{% if details %} with {{ details }}{% endif %}?
doubt: I won't repeat it unasked. If you are sure that it did not go through, say "try again".

# Results
found: "{{ result | sentence }}"
nothing_found: I found nothing{% if details %} for {{ details }}{% endif %}. You can change the search.
offer: |-
  {% if items | length == 1 %}{% set item = items[0] -%}
  {{ "How about" if choice else "I found" }} {{ item.title }}
  {%- if item.facts %} ({{ item.facts }}){% endif %}{{ "?" if choice else "." }}
  {%- else %}Here is what I found:
  {%- for item in items %}
  {{ loop.index }}. {{ item.title }}{% if item.facts %} ({{ item.facts }}){% endif %}
  {%- endfor %}
  {% if more %}I have {{ more }} more. {% endif %}{% if choice %}Which one would you like?{% endif %}
  {%- endif %}
choose: "{{ 'Which would you like:' if options | length > 1 else 'Would you like' }} {{ options | either }}?"
picked: "{{ item }}{% if goes_on %} it is{% elif facts %} ({{ facts }}){% endif %}."
fact: "{{ item }} has {{ facts | sentence }}"
none_better: I have nothing {{ wish }}.
no_more: That is all I found. You can pick one of those, or change the search.

# Side questions
recall: The {{ slot }} is {{ value }}.
quote: |-
  {% if answer %}{{ answer }}
  {% endif %}"{{ passage }}"
  (Source: {{ source }}{% if title %}, {{ title }}{% endif %})
no_answer: Sorry, I don't have any information on that.

# Tasks
cancelled: Okay, I have dropped "{{ task }}".
resume: Shall we go on with "{{ task }}"?
menu: >-
  I can help you {{ tasks | either }}{% if more %}, and with {{ more }} other things{% endif %}.
  What would you like to do?
hello: Hello!
okay: Okay.
bye: You're welcome.

# Ways out
way_out: You can also say "cancel" to stop, or "start again".
offer_person: We seem to be stuck. You can try once more or say "cancel". Shall I pass you to a person?
handed_off: "{{ note or 'I have passed this conversation to a person.' }}"
no_person: Sorry, I can't reach a person from here.

# Undo
undone: I have undone your last message.
nothing_to_undo: There is nothing to undo.
cannot_undo: I can't undo that, because a call has been made. Undo never takes back a call.
