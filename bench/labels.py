"""What the default learner gets for its labels, against stock loops and scikit-activeml.

Other libraries' runs are kept in the scratch folder and made only once. arpal's are never kept.
"""

import functools
import json
import warnings
from pathlib import Path

import numpy as np

import arpal
import common
import datasets
import plain
import stock
from stock import BATCH

SIZES = 100, 200, 400, 800
RECALL = 0.95
MAX_READ = 3000
HUNTS = {
    "mnist": [3, 8],
    "newsgroups": ["sci.med", "comp.graphics", "talk.politics.mideast"],
    "letter": ["A", "H", "R"],
    "embeddings": ["sci.med", "rec.autos"],
    "fashion": [8],
    "satimage": ["2"],
}


def kept(scratch, name, run):
    path = scratch / f"{name}.json"
    if not path.exists():
        with warnings.catch_warnings(action="ignore"):
            path.write_text(json.dumps(run()))
    return json.loads(path.read_text())


def default_curve(data, seed):
    learner = arpal.ActiveLearner(data.X, random_state=seed)
    for size in SIZES:
        label(learner, data.y, size - learner.stats.n_labelled)
        probabilities = learner.predict_proba(data.X_test)
        is_right = learner.model_.classes_[probabilities.argmax(axis=1)] == data.y_test
        yield is_right.mean(), calibration_error(probabilities.max(axis=1), is_right)


def label(learner, y, n_labels):
    for _ in range(n_labels // BATCH):
        ids = learner.query(BATCH)
        learner.teach(ids, y[ids])


def calibration_error(confidences, is_right):
    """The mean gap between confidence and accuracy, over ten bins of confidence."""
    bins = np.minimum(10 * confidences, 9).astype(int)
    return np.abs(np.bincount(bins, confidences - is_right)).sum() / len(bins)


def rival_curves(name, source, data, loops, seeds, scratch):
    prepared = functools.cache(functools.partial(stock.prepared, data, source.kind))

    def curve(loop_name, seed):
        features, loop = loops[loop_name]
        key = f"{name},{loop_name},{seed}"
        return kept(scratch, key, lambda: list(loop(prepared(features), seed, SIZES)))

    return {it: np.mean([curve(it, seed) for seed in range(seeds)], axis=0) for it in loops}


def percents(values):
    return " / ".join(f"{100 * value:.1f}" for value in values)


def best_of(curves):
    values = np.array(list(curves.values()))
    winners = dict.fromkeys(list(curves)[index] for index in values.argmax(axis=0))
    return values.max(axis=0), ", ".join(winners)


def accuracy(sources, arguments):
    rows = []
    for name, source in sources.items():
        data, loops = source.load(), stock.loops(source.kind)
        runs = [list(default_curve(data, seed)) for seed in range(arguments.seeds)]
        ours, errors = np.mean(runs, axis=0).T
        best, winners = best_of(
            rival_curves(name, source, data, loops, arguments.rival_seeds, arguments.scratch)
        )
        lead = f"{100 * (ours - best).min():+.1f}"
        rows.append([name, percents(ours), percents(best), lead, winners, percents(errors)])
    header = ["Data", "arpal", "Best stock loop", "Least lead", "Which", "Calibration error"]
    common.print_table(f"Accuracy in % at {SIZES} labels", header, rows)


def activeml(sources, arguments):
    rows = []
    for name, source in sources.items():
        loops = stock.activeml_loops(source.kind)
        seeds, scratch = arguments.rival_seeds, arguments.scratch / "activeml"
        scratch.mkdir(exist_ok=True)
        curves = rival_curves(name, source, source.load(), loops, seeds, scratch)
        rows.append([name, *map(percents, curves.values())])
    common.print_table(f"scikit-activeml at {SIZES} labels", ["Data", *loops], rows)


def default_reader(X, is_rare, known, seed):
    learner = arpal.ActiveLearner(X, target_class=True, random_state=seed)
    ids = np.array([known])
    while True:
        yield ids
        learner.teach(ids, is_rare[ids])
        ids = learner.query(BATCH)


def labels_to_recall(reader, data, target, seed):
    X, is_rare, known = datasets.thinned(data, target, seed)
    n_read = n_found = 0
    for ids in reader(X, is_rare, known, seed):
        n_read, n_found = n_read + len(ids), n_found + is_rare[ids].sum()
        if n_found >= RECALL * is_rare.sum() or n_read >= MAX_READ:
            return min(n_read, MAX_READ)


def hunts(sources, arguments):
    rows, seeds = [], range(arguments.seeds)
    for name, source in sources.items():
        data = source.load()
        theirs = stock.prepared(data, source.kind, "given")
        for target in HUNTS[name]:
            counts = [[labels_to_recall(default_reader, data, target, seed) for seed in seeds]]
            for reader, model in stock.READERS.items():
                read = functools.partial(stock.read_from_the_top, model)
                run = functools.partial(labels_to_recall, read, theirs, target)
                key = f"hunt {name},{target} {reader}"
                counts.append(
                    [
                        kept(arguments.scratch, f"{key},{s}", functools.partial(run, s))
                        for s in seeds
                    ]
                )
            n_rare = datasets.thinned(data, target, 0)[1].sum()
            rows.append([name, target, n_rare, *np.mean(counts, axis=1).round().astype(int)])
    title = f"Labels to {RECALL:.0%} recall, counting at most {MAX_READ}"
    common.print_table(title, ["Data", "Class", "Positives", "arpal", *stock.READERS], rows)


def speed(sources, _):
    def run(data):
        label(arpal.ActiveLearner(data.X), data.y, max(SIZES))

    def plain_run():
        loop, ids = plain.PlainLoop(digits.X, max(SIZES)), stock.first_ids(digits.y, 0)
        loop.teach(ids, digits.y[ids])
        label(loop, digits.y, max(SIZES) - len(ids))

    def linear_run():
        stock.linear_svc_run(posts.X, posts.y, max(SIZES))

    def row(name, ours, baseline, theirs):
        return name, f"{ours:.2f}", baseline, f"{theirs:.2f}", f"{theirs / ours:.1f}"

    digits, posts = sources["mnist"].load(), sources["newsgroups"].load()
    first = common.median_seconds(lambda: arpal.ActiveLearner(digits.X).query(BATCH), 3)
    scan = common.median_seconds(plain.scan_at(digits.X, digits.y), 3)
    runs = [common.median_seconds(functools.partial(run, data), 3) for data in (digits, posts)]
    rows = [
        row("MNIST, first query", first, "five plain scans", 5 * scan),
        row("MNIST, 800 labels", runs[0], "plain NumPy loop", common.seconds(plain_run)),
        row("Newsgroups, 800 labels", runs[1], "LinearSVC loop", common.seconds(linear_run)),
    ]
    common.print_table("Seconds", ["", "arpal", "Baseline", "Its time", "Ratio"], rows)


def main():
    parts = {part.__name__: part for part in (accuracy, activeml, hunts, speed)}
    parser = common.parser(__doc__)
    parser.add_argument("more", type=Path, help="the folder described in docs/autosvc.md")
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--sets", nargs="+", help="only these data sets")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--rival-seeds", type=int, default=5, help="for the accuracy of others")
    arguments = parser.parse_args()
    arguments.scratch.mkdir(parents=True, exist_ok=True)
    targets, consulted, unseen = datasets.sources(arguments.data, arguments.more)
    everything = targets | consulted | unseen
    print(common.machine())
    for part in arguments.only:
        names = {"accuracy": everything, "hunts": HUNTS}.get(part, targets)
        if arguments.sets and part != "speed":
            names = [name for name in names if name in arguments.sets]
        if names:
            parts[part]({name: everything[name] for name in names}, arguments)


if __name__ == "__main__":
    main()
