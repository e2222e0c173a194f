"""Score a model on a labelled set of dialogues.

SET is a public data set; `corpus`, the project's held-out assistants; or `assistants`, folders of
your own that each hold tools.json and dialogues.jsonl.
"""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path

from kgdst_agent.cli.checks import positive, require_extra
from kgdst_agent.cli.options import add_model, add_retrieval
from kgdst_agent.errors import InputError, StorageError

SETS = ("sgd", "sgd-x", "multiwoz", "functions", "multidogo", "corpus", "assistants")


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("set", choices=SETS, metavar="SET", help=", ".join(SETS))
    add("--data", type=Path, nargs="+", default=[], metavar="DIR", help="the unpacked set")
    add_model(parser)
    add_retrieval(parser)
    add("--split", choices=("train", "dev", "test"), default="dev", help="(default: dev)")
    add("--limit", type=positive, metavar="N", help="score a seeded sample of N dialogues")
    add("--seed", type=int, default=0, help="of that sample (default: 0)")
    add("--acts", action="store_true", help="give the tracker the assistant's labelled acts")
    add(
        "--services",
        action=BooleanOptionalAction,
        help="tell the tracker each dialogue's services (default: only for SGD)",
    )
    add("--paper", action="store_true", help="a `kgdst` or `ifst` model's metrics as in its paper")
    add(
        "--recall",
        type=int,
        choices=range(101),
        metavar="PERCENT",
        help="with --paper, replace retrieval by labels at this recall",
    )
    add("--json", action="store_true", help="print the report, with every error, as JSON")
    add("--plots", type=Path, metavar="DIR", help="write plots here (needs the train extra)")


def run(arguments: Namespace) -> int:
    from kgdst_agent.finetune.evaluation import sets
    from kgdst_agent.finetune.evaluation.display import show
    from kgdst_agent.finetune.evaluation.run import evaluate
    from kgdst_agent.finetune.papers.figures import paper_report
    from kgdst_agent.models import load_model

    name, rules = arguments.set, sets.SETS[arguments.set]
    if not arguments.data and name != "corpus":
        raise InputError(f"Say where the {name} data is: kgdst eval {name} --data DIR")
    if len(arguments.data) > 1 and name != "assistants":
        raise InputError(f"--data takes one folder for {name}, but got {len(arguments.data)}.")
    if arguments.recall is not None and not arguments.paper:
        raise InputError("--recall is part of the grounding paper's protocol. Add --paper.")
    if arguments.paper and (arguments.acts or arguments.services is not None):
        raise InputError("--paper has a protocol of its own. Leave out --acts and --services.")
    if arguments.plots:
        require_extra("train", "--plots", "matplotlib")
    chosen = sets.Selection(arguments.data, arguments.split, arguments.limit, arguments.seed)
    told = rules.tells_services if arguments.services is None else arguments.services
    if arguments.paper:
        recall = None if arguments.recall is None else arguments.recall / 100
        report = paper_report(load_model(arguments.model), name, chosen, recall)
        protocol = {"scoring": "the paper's"} | ({} if recall is None else {"recall": str(recall)})
    else:
        golds = rules.read(chosen)
        report = evaluate(
            golds,
            rules,
            arguments.model,
            acts=arguments.acts,
            services=told,
            retrieval=arguments.retrieval,
        )
        protocol = {
            "acts": "given" if arguments.acts else "not given",
            "services": "told" if told else "not told",
        } | ({"retrieval": arguments.retrieval} if arguments.retrieval else {})
    report.settings = {
        "set": f"{name} {chosen.split}" if rules.has_splits else name,
        "model": arguments.model or "shipped",
        **protocol,
        **({"seed": chosen.seed} if chosen.limit else {}),
    }
    if arguments.json:
        print(report.model_dump_json(indent=1))
    else:
        show(report)
    if arguments.plots:
        from kgdst_agent.finetune.evaluation.plots import plot_loss, plot_report

        try:
            if not arguments.paper:
                plot_report(report, arguments.plots)
            if arguments.model and (log := Path(arguments.model, "log.jsonl")).is_file():
                plot_loss(log, arguments.plots)
        except OSError as error:
            raise StorageError(f"Cannot write to {arguments.plots}: {error.strerror}.") from error
    return 0
