"""Read remarks that no assistant of ours covers from CLINC150 (Larson et al., 2019)."""

from pathlib import Path

from kgdst_agent.files import read_data
from kgdst_agent.finetune.datasets.files import find_folder, located

# Its other intents are tasks that some assistant in the corpus may well offer.
_IDLE = {
    *("oos", "who_made_you", "meaning_of_life", "do_you_have_pets", "what_are_your_hobbies"),
    *("fun_fact", "where_are_you_from", "tell_joke", "are_you_a_bot", "how_old_are_you"),
    *("definition", "spelling", "plug_type", "food_last", "oil_change_how", "jump_start"),
    *("improve_credit_score", "international_fees", "carry_on", "ingredient_substitution"),
}


def read_asides(data: Path) -> list[str]:
    file = find_folder(data, "nlu/clinc150", "data_full.json") / "data_full.json"
    splits = read_data(file)
    with located(file):
        return [text for text, intent in splits["train"] + splits["oos_train"] if intent in _IDLE]
