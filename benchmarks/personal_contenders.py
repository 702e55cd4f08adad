"""The measured runs of ``personal.py``, each from a ratings file to a top 10 for every user.

Given ``pairs``, a file of users and items, a run saves its scores of them, and its time is not used.
"""

import numpy as np
from harness import serve, timed

TOP = 10


def _frame(path):
    import pandas as pd

    if path.endswith(".dat"):
        return pd.read_csv(
            path, sep=":", usecols=[0, 2, 4], names=["user_id", 1, "item_id", 3, "rating", 5, 6]
        )
    return pd.read_csv(path, header=0, names=["user_id", "item_id", "rating"])


def _save(pairs, scores):
    np.save(f"{pairs}.npy", np.asarray(scores, dtype=float))


def prefrank(path, pairs):
    """Only the scores: ``personal.py`` times the whole command."""
    import polars as pl

    import prefrank as pr

    wanted = pl.read_csv(pairs, infer_schema=False)
    scored = pr.OrdinalFactors().fit(path, threads=1).recommend(top="all", candidates=wanted)
    _save(pairs, wanted.join(scored, on=["user", "item"], how="left", maintain_order="left")["score"])


def lenskit(path, model, pairs=None):
    from lenskit import batch, topn_pipeline
    from lenskit.als import BiasedMFScorer
    from lenskit.data import ItemList, from_interactions_df
    from lenskit.knn import UserKNNScorer

    scorer = UserKNNScorer(max_nbrs=40) if model == "UserKNN" else BiasedMFScorer()
    with timed():
        ratings = from_interactions_df(_frame(path))
        pipeline = topn_pipeline(scorer, n=TOP)
        pipeline.train(ratings)
        if not pairs:
            batch.recommend(pipeline, ratings.users.ids(), n_jobs=1)
    if pairs:
        lists = _frame(pairs).groupby("user_id", sort=False)["item_id"]
        scored = (
            pipeline.run("scorer", query=user, items=ItemList(items.to_numpy())) for user, items in lists
        )
        _save(pairs, np.concatenate([items.scores() for items in scored]))


def surprise(path, pairs=None):
    """Surprise has no top-N call, so the lists come from its factors, which is far quicker than predict."""
    from surprise import SVD, Dataset, Reader

    with timed():
        frame = _frame(path)
        reader = Reader(rating_scale=(frame["rating"].min(), frame["rating"].max()))
        train = Dataset.load_from_df(frame, reader).build_full_trainset()
        model = SVD(random_state=0).fit(train)
        for user in train.all_users():
            scores = model.qi @ model.pu[user] + model.bi
            scores[[item for item, _ in train.ur[user]]] = -np.inf
            best = np.argpartition(-scores, TOP)[:TOP]
            best[np.argsort(-scores[best])]
    if pairs:
        _save(pairs, [model.predict(user, item, clip=False).est for user, item, _ in _frame(pairs).values])


def _liked(frame):
    from scipy.sparse import csr_matrix

    every = csr_matrix((frame["rating"].astype("float32"), (frame["user_id"], frame["item_id"])))
    return every, (every >= 4).astype("float32")


def implicit_als(path, lists):
    from implicit.als import AlternatingLeastSquares

    with timed():
        every, liked = _liked(_frame(path))
        model = AlternatingLeastSquares(factors=32, regularization=10, random_state=0)
        model.fit(liked, show_progress=False)
        items, _ = model.recommend(np.arange(every.shape[0]), every, N=TOP)
    np.save(lists, items)


def implicit_als_on_events(path):
    """Every setting is at its default. The imports are timed, as those of our command are."""
    with timed():
        import pandas as pd
        from implicit.als import AlternatingLeastSquares
        from scipy.sparse import csr_matrix

        frame = pd.read_csv(path)
        met = csr_matrix((np.ones(len(frame), "float32"), (frame["user"], frame["item"])))
        model = AlternatingLeastSquares()
        model.fit(met, show_progress=False)
        model.recommend(np.arange(met.shape[0]), met, N=TOP)


def ease(path, lists):
    """Steck's closed form (2019) on the liked films, with the ridge 500."""
    with timed():
        every, liked = _liked(_frame(path))
        inverse = np.linalg.inv((liked.T @ liked).toarray() + 500 * np.eye(every.shape[1], dtype="float32"))
        weights = np.eye(len(inverse), dtype="float32") - inverse / np.diag(inverse)
        scores = liked @ weights
        scores[every.nonzero()] = -np.inf
        best = np.argpartition(-scores, TOP)[:, :TOP]
        items = np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, 1)), 1)
    np.save(lists, items)


if __name__ == "__main__":
    serve(globals())
