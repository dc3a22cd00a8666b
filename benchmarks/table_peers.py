"""The strongest untuned classifiers of tables, each as a function from training rows to a fitted model."""

import numpy as np
from sklearn.model_selection import StratifiedKFold

from oddsmith.threads import thread_count


def catboost(frame, y):
    from catboost import CatBoostClassifier

    categories = list(frame.select_dtypes("category"))
    model = CatBoostClassifier(
        cat_features=categories, thread_count=thread_count(), verbose=False, allow_writing_files=False
    )
    return model.fit(frame, y)


class BaggedLightGBM:
    """Five models with LightGBM's own handling of categories, each stopped early on a fifth of the rows."""

    def __init__(self, frame, y, **settings):
        from lightgbm import LGBMClassifier, early_stopping

        self.models, frame = [], _numbered(frame)
        for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(frame, y):
            model = LGBMClassifier(
                n_estimators=5000, learning_rate=0.05, n_jobs=thread_count(), verbose=-1, **settings
            )
            held_out, stop = [(frame.iloc[test], y[test])], [early_stopping(50, verbose=False)]
            self.models.append(model.fit(frame.iloc[train], y[train], eval_set=held_out, callbacks=stop))

    def predict_proba(self, frame):
        return np.mean([model.predict_proba(_numbered(frame)) for model in self.models], axis=0)


def ebm(frame, y, **settings):
    from interpret.glassbox import ExplainableBoostingClassifier

    return ExplainableBoostingClassifier(n_jobs=thread_count(), **settings).fit(frame, y)


def _numbered(frame):
    """LightGBM refuses some characters in the names of columns."""
    return frame.set_axis([f"column{place}" for place in range(frame.shape[1])], axis=1)
