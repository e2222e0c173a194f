# What goes wrong in slot-filling assistants, each as a conversation in both worlds.
# say: the user's words. as: what a scripted model reads in them. edit: a change made by the app.
# Then what must hold. asks: the one slot asked for. values: the active task's whole state.
# task: the active task. has: words of the reply. calls: each call's arguments; none if left out.

Invented argument:
  town:
    - {say: Sign me up for the newsletter, as: start sign_up, asks: name, values: {}}
    - {say: My name is Priya, as: name=Priya, asks: email, values: {name: Priya}}
  bank:
    - {say: I want to activate my card, as: start activate_card, asks: code, values: {}}
    - {say: go ahead, asks: code, values: {}}

Needless question:
  town:
    - {say: "What is the weather in Leeds?", as: start get_weather; city=Leeds, calls: [{city: Leeds}], has: raining}
  bank:
    - {say: Get me the exchange rate for the euro, as: start get_exchange_rate; currency=euro, calls: [{currency: euro}], has: "1.17"}

Opening values ignored:
  town:
    - {say: Book a table for five at 8pm, as: start book_table; guests=five; time=8pm, asks: date, values: {guests: 5, time: "20:00:00"}}
  bank:
    - {say: Send 40 to Ivan, as: start transfer_money; amount=40; recipient=Ivan, has: Shall I go ahead, values: {amount: 40, recipient: Ivan}}

One answer fills two slots:
  town:
    - {say: I want to order shoes, as: start order_shoes, asks: shoe_size}
    - {say: "41", as: shoe_size=41; item_number=41, asks: item_number, values: {shoe_size: 41}}
  bank:
    - {say: I want to apply for a loan, as: start apply_for_loan, asks: monthly_income}
    - {say: "3100", as: monthly_income=3100; monthly_expenses=3100, asks: monthly_expenses, values: {monthly_income: 3100}}

An answer overwrites another slot:
  town:
    - {say: "Sign me up, my name is Priya", as: start sign_up; name=Priya, asks: email}
    - {say: priya dot mail, as: name=priya dot mail, asks: email, values: {name: Priya}, has: email address}
  bank:
    - {say: Subscribe me to statements by email. My name is Tom, as: start get_statements; name=Tom, asks: email}
    - {say: tom at work, asks: email, values: {name: Tom}, has: email address}

Sentence stored as the value:
  town:
    - {say: I want alerts about parcels, as: start track_parcel, asks: postcode}
    - {say: My postcode is 04109, as: postcode=My postcode is 04109, values: {postcode: "04109"}}
  bank:
    - {say: I want to activate my card, as: start activate_card, asks: code}
    - {say: The code is 0071, as: code=0071, values: {code: "0071"}}

False or zero treated as unset:
  town:
    - {say: Reserve the Blue Inn for 2 nights, as: start book_hotel; hotel=Blue Inn; nights=2, asks: parking}
    - {say: "No", values: {hotel: Blue Inn, nights: 2, parking: false}, has: "parking: no"}
    - {say: "yes", calls: [{hotel: Blue Inn, nights: 2, parking: false}]}
  bank:
    - {say: I want to apply for a loan. My monthly income is 900, as: start apply_for_loan; monthly_income=900, asks: monthly_expenses}
    - {say: "0", as: monthly_expenses=0, has: "monthly expenses: 0"}
    - {say: "yes", calls: [{monthly_income: 900, monthly_expenses: 0}]}

Empty list treated as filled:
  town:
    - {say: Order a large pizza, as: start order_pizza; size=large, asks: toppings}
  bank:
    - {say: Turn on text alerts, as: start set_alerts, asks: events}
    - {say: logins, values: {events: [logins]}}
    - {say: remove logins, as: remove events=logins, asks: events, values: {}}

List replaced:
  town:
    - {say: A small pizza with peppers and olives, as: start order_pizza; size=small; add toppings=peppers; add toppings=olives}
    - {say: add ham, as: add toppings=ham}
    - {say: no olives, as: remove toppings=olives, values: {size: small, toppings: [peppers, ham]}}
  bank:
    - {say: Turn on alerts for deposits and logins, as: start set_alerts; add events=deposits; add events=logins}
    - {say: add withdrawals, as: add events=withdrawals}
    - {say: remove deposits, as: remove events=deposits, values: {events: [logins, withdrawals]}}

Correction:
  town:
    - {say: Book a table for two, as: start book_table; guests=two}
    - {say: "six guests, not two", as: guests=six, values: {guests: 6}}
    - {say: "not six guests, four", as: negate; guests=four, values: {guests: 4}}
  bank:
    - {say: Send 20 to Ivan, as: start transfer_money; amount=20; recipient=Ivan}
    - {say: "30, not 20", as: amount=30, values: {amount: 30, recipient: Ivan}}
    - {say: "not 30, 45", as: negate; amount=45, values: {amount: 45, recipient: Ivan}}

Refused correction erases:
  town:
    - {say: Book a table for four, as: start book_table; guests=four}
    - {say: make it 30 guests, as: guests=30, has: "12", values: {guests: 4}}
    - {say: never mind, asks: time, values: {guests: 4}}
  bank:
    - {say: Send 150 to Ivan, as: start transfer_money; amount=150; recipient=Ivan}
    - {say: make it 800, as: amount=800, has: "500", values: {amount: 150, recipient: Ivan}}
    - {say: "oh, never mind", has: "amount: 150"}
    - {say: "yes", calls: [{amount: 150, recipient: Ivan}]}

Bad value spoils a good one:
  town:
    - {say: "Order shoes, size 39, item number 7000", as: start order_shoes; shoe_size=39; item_number=7000, asks: item_number, values: {shoe_size: 39}, has: "999"}
  bank:
    - {say: Send 2000 to Ivan, as: start transfer_money; amount=2000; recipient=Ivan, asks: amount, values: {recipient: Ivan}, has: "500"}

Cleared slot comes back:
  town:
    - {say: Book a table for two tomorrow at 7pm, as: start book_table; guests=two; date=tomorrow; time=7pm}
    - {edit: {date: null}, asks: date}
    - {say: ok, asks: date, values: {guests: 2, time: "19:00:00"}}
  bank:
    - {say: Send 20 to Ivan, as: start transfer_money; amount=20; recipient=Ivan}
    - {edit: {recipient: null}, asks: recipient}
    - {say: ok, asks: recipient, values: {amount: 20}}

Stale dependent value:
  town:
    - {say: Book a haircut in Leeds tomorrow, as: start book_haircut; city=Leeds; date=tomorrow, asks: salon}
    - {say: Snips, as: salon=Snips}
    - {say: change the city to York, as: city=York, asks: salon, values: {city: York, date: "2027-03-11"}}
  bank:
    - {say: Book an appointment in Derby tomorrow, as: start book_appointment; city=Derby; date=tomorrow, asks: branch}
    - {say: Market Square, as: branch=Market Square, asks: time}
    - {say: actually the city is Hull, as: city=Hull, asks: branch, values: {city: Hull, date: "2027-03-11"}}

Offer not tracked:
  town:
    - {say: Find hotels in York, as: start find_hotels; city=York, calls: [{city: York}], has: How about Blue Inn}
    - {say: Fine, task: book_hotel, values: {hotel: Blue Inn}, asks: nights}
  bank:
    - {say: List the short term savings plans, as: start list_savings_plans; term=short, calls: [{term: short}]}
    - {say: the second one, task: open_savings, values: {plan: Gold Bond}, asks: deposit}

Vague answer:
  town:
    - {say: Book a table for two, as: start book_table; guests=two, asks: time}
    - {say: As late as possible, as: time=As late as possible, asks: time, values: {guests: 2}}
  bank:
    - {say: Send money to Ivan, as: start transfer_money; recipient=Ivan, asks: amount}
    - {say: Not too much, asks: amount, values: {recipient: Ivan}}

Wrong day:
  town:
    - {say: Book a table for tomorrow, now: "2027-03-10T23:30:00-08:00", as: start book_table; date=tomorrow, values: {date: "2027-03-11"}}
  bank:
    - {say: Book an appointment for tomorrow, now: "2027-03-10T00:30:00+13:00", as: start book_appointment; date=tomorrow, values: {date: "2027-03-11"}}

Endless validation:
  town:
    - {say: I want alerts about parcels, as: start track_parcel, asks: postcode}
    - {say: "12", as: postcode=12, has: can't use that, asks: postcode}
    - {say: "123", as: postcode=123, has: can't use that, asks: postcode}
    - {say: "1234", as: postcode=1234, has: say "cancel", values: {}}
  bank:
    - {say: I want to activate my card, as: start activate_card, asks: code}
    - {say: "77", as: code=77, has: can't use that, asks: code}
    - {say: "777", as: code=777, has: can't use that, asks: code}
    - {say: "77777", as: code=77777, has: say "cancel", values: {}}

Too many questions:
  town:
    - {say: I want to send a parcel, as: start send_parcel, asks: sender}
    - {say: Priya Nair, as: sender=Priya Nair, asks: recipient}
  bank:
    - {say: I want to become a customer, as: start join_bank, asks: first_name}
    - {say: Tom, as: first_name=Tom, asks: surname}

No way to cancel:
  town:
    - {say: Book a table for two tomorrow at 7pm, as: start book_table; guests=two; date=tomorrow; time=7pm}
    - {say: forget it, has: dropped, values: {}}
    - {say: "yes", values: {}}
  bank:
    - {say: Book an appointment in Derby tomorrow at 10am, as: start book_appointment; city=Derby; date=tomorrow; time=10am}
    - {say: I don't need the appointment any more, as: cancel, has: dropped, values: {}}

'"No" taken as free text':
  town:
    - {say: I want to leave a review, as: start leave_review, asks: review}
    - {say: "no", as: review=no, asks: review, values: {}}
  bank:
    - {say: Open a support ticket, as: start open_ticket, asks: ticket_text}
    - {say: stop, as: ticket_text=stop, has: dropped, values: {}}

Task switch:
  town:
    - {say: Book a table for two, as: start book_table; guests=two, asks: time}
    - {say: "what is the weather in Hull?", as: start get_weather; city=Hull, calls: [{city: Hull}], has: go on with "book table"}
    - {say: yes please, task: book_table, asks: time, values: {guests: 2}}
  bank:
    - {say: Send money to Ivan, as: start transfer_money; recipient=Ivan, asks: amount}
    - {say: "wait, I lost my credit card", as: start report_lost_card; card=credit, task: report_lost_card}
    - {say: "yes", calls: [{card: credit}], has: go on with "transfer money"}
    - {say: sure, task: transfer_money, asks: amount, values: {recipient: Ivan}}

Short answer goes to another task:
  town:
    - {say: I need a taxi, as: start book_taxi, asks: pickup_place}
    - {say: Leeds, as: start get_weather; city=Leeds, task: book_taxi, asks: destination, values: {pickup_place: Leeds}}
  bank:
    - {say: I want to apply for a loan, as: start apply_for_loan, asks: monthly_income}
    - {say: "450", as: in transfer_money; amount=450, task: apply_for_loan, values: {monthly_income: 450}}

Answer with a question:
  town:
    - {say: Book a haircut in Leeds, as: start book_haircut; city=Leeds, asks: salon}
    - {say: "Snips. Is parking free?", as: salon=Snips; undefined, has: parking.md, asks: date, values: {city: Leeds, salon: Snips}}
  bank:
    - {say: Book an appointment in Derby, as: start book_appointment; city=Derby, asks: branch}
    - {say: "Market Square. Is there wheelchair access?", as: branch=Market Square; undefined, has: access.md, asks: date, values: {city: Derby, branch: Market Square}}

Second run reuses values:
  town:
    - {say: Book a table for two tomorrow at 7pm, as: start book_table; guests=two; date=tomorrow; time=7pm}
    - {say: "yes", calls: [{guests: 2, time: "19:00:00", date: "2027-03-11"}]}
    - {say: Book another table, as: start book_table, asks: guests, values: {}}
  bank:
    - {say: Send 20 to Ivan, as: start transfer_money; amount=20; recipient=Ivan}
    - {say: "yes", calls: [{amount: 20, recipient: Ivan}]}
    - {say: Send another transfer to the same recipient, as: start transfer_money; recipient=Ivan, asks: amount, values: {recipient: Ivan}}

Side effect repeated:
  town:
    - {say: Book a taxi to the museum, as: start book_taxi; destination=the museum, asks: pickup_place}
    - {say: Mill Lane, as: pickup_place=Mill Lane}
    - {say: "yes", status: done}
    - {say: "yes", has: already done}
  bank:
    - {say: Send 20 to Ivan, as: start transfer_money; amount=20; recipient=Ivan}
    - {say: "yes", calls: [{amount: 20, recipient: Ivan}]}
    - {say: "yes", has: already done}

Success claimed falsely:
  town:
    - {say: Book a table for 11 people tomorrow at 7pm, as: start book_table; guests=11; date=tomorrow; time=7pm}
    - {say: "yes", status: failed, has: No table seats eleven}
  bank:
    - {say: Send money to Mallory, as: start transfer_money; recipient=Mallory}
    - {say: just do it, asks: amount}
    - {say: "20", as: amount=20}
    - {say: "yes", status: failed, has: That account is frozen}
