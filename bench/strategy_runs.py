"""What the benchmarks of the strategies share."""

import arpal

# These look for one class, and are not meant to teach the model the others.
HUNTERS = ("most_relevant", "most_irrelevant", "retin")


def shared_auto_svc():
    """The default model for runs on one pool, with what it learns from the pool computed once."""
    learned_before = None

    class LearnedOnce(arpal.AutoSVC):
        def plan(self, pool, seed, learned=None):
            nonlocal learned_before
            plan = super().plan(pool, seed, learned_before)
            learned_before = plan.learned()
            return plan

    return LearnedOnce()


def started(X, y, first_ids, strategy, **options):
    """A learner that knows the first labels. A hunter seeks the class of the first."""
    target = y[first_ids[0]] if strategy in HUNTERS else None
    learner = arpal.ActiveLearner(X, strategy=strategy, target_class=target, **options)
    learner.teach(first_ids, y[first_ids])
    return learner


def play_round(learner, y, batch_size=10):
    ids = learner.query(batch_size)
    learner.teach(ids, y[ids])


def teach_until(learner, y, n_labels):
    while learner.stats.n_labelled < n_labels:
        play_round(learner, y)


def chosen_ids(X, y, n_labels, **options):
    learner = arpal.ActiveLearner(X, **options)
    teach_until(learner, y, n_labels)
    return list(learner.labels)
