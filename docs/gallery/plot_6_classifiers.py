"""
Classifiers on the same test set
================================

Which classifiers read handwritten digits better than logistic regression does?

Four classifiers are trained on 30% of 1,797 images, and each is tested on the other 70%. An image
that is hard for one is often hard for all, so they are best compared image by image.

*Data: Alpaydin and Kaynak's optical digits, from the UCI repository, as scikit-learn ships them.*
"""

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from statsmodels.stats.contingency_tables import mcnemar

import toptwo

images, digits = load_digits(return_X_y=True)
train, test, known, truth = train_test_split(images / 16, digits, test_size=0.7, random_state=0)
models = {
    "logistic": LogisticRegression(max_iter=1000),
    "naive Bayes": GaussianNB(),
    "neighbours": KNeighborsClassifier(),
    "SVM": SVC(C=10),
}
is_right = pd.DataFrame(
    {name: model.fit(train, known).predict(test) == truth for name, model in models.items()}
)
scores = is_right.reset_index(names="image").melt("image", var_name="model", value_name="correct")

# %%
# The call
# --------
# The table has a row for each model and image. ``paired_by`` names the column that the models
# share. The size of the test set was fixed beforehand, so the call has ``final=True``.

found = toptwo.analyze(
    scores, "model", "correct", paired_by="image", control="logistic", final=True, delta=0.025
)
print(found)

# %%
# A lift is a share of the control's accuracy. The figure shows the differences in percentage points
# instead. It also shows the wider intervals that come from forgetting that the images are shared.

unpaired = toptwo.analyze(
    scores.drop(columns="image"), "model", "correct", control="logistic", final=True, delta=0.025
)
rivals = ["naive Bayes", "neighbours", "SVM"]
fig, ax = plt.subplots(figsize=(7, 3), layout="constrained")
for label, each, offset in ("paired", found, 0.1), ("not paired", unpaired, -0.1):
    rows = 100 * each.to_frame().filter(like="difference").loc[rivals]
    errors = rows.difference - rows.difference_low, rows.difference_high - rows.difference
    places = [place + offset for place in range(len(rivals))]
    ax.errorbar(rows.difference, places, xerr=errors, fmt="o", label=label)
ax.axvline(0, color="grey")
ax.set_yticks(range(len(rivals)), rivals)
ax.set_xlabel("Accuracy above logistic regression (points), with 95% intervals")
ax.legend(loc="upper left")
plt.show()

# %%
# Beside the textbook
# -------------------
# The textbook's test for two classifiers on one test set is McNemar's. With three comparisons,
# Bonferroni's correction multiplies each p-value by 3.

verdicts, p_values = found.to_frame().verdict, {}
for name in rivals:
    p_values[name] = min(3 * mcnemar(pd.crosstab(is_right[name], is_right.logistic)).pvalue, 1)
    print(f"{name:12} McNemar's p = {p_values[name]:<8.2g} toptwo: {verdicts[name]}")

# %%
# Conclusion
# ----------
# The two methods agree. The SVM and the nearest neighbours are better than logistic regression, and
# naive Bayes is worse. Without the pairing, the gain of the nearest neighbours would not show. The
# claim is about these four fitted models, on new images like these. Another training set could rank
# them differently.
#
# :doc:`/evaluation` shows how to compare models without scoring each on every item.

# sphinx_gallery_start_ignore
assert verdicts[rivals].tolist() == ["worse", "better", "better"]
assert max(p_values.values()) < 0.05 and "neighbours" not in unpaired.accepted
# sphinx_gallery_end_ignore
