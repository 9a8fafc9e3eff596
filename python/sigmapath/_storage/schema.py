"""What a pickle holds.

Each object is stored as its kind, which is a key of FIELDS, and a dict of "format_version" and
those fields. A field holds plain values, NumPy arrays, a sparse matrix as `pack_csr` writes it, or
further such objects. An estimator that is not fitted has only its parameters.
"""

from typing import Any

from scipy import sparse

FORMAT_VERSION = 2

_GRAPH_OPTIONS = "n_neighbors mode scaling metric connect search"
_ESTIMATOR = (
    f"sigma {_GRAPH_OPTIONS} whiten projection n_jobs verbose "
    "n_features_in_ feature_names_in_ encoder_ nodes_ graph_settings_ transduction_ sigma_ "
    "validation_curve_ unreachable_ diagnostics_"
)

FIELDS = {
    # Estimators
    "GraphClassifier": (
        f"{_ESTIMATOR} labeler class_prior unlabeled classes posterior_ classes_ "
        "label_distributions_ estimated_accuracy_ suspect_rows_ feature_weights_ part_weights_ "
        "labelled_ audits_ accuracy_interval_ unseen_share_ estimated_recall_ suspect_scores_"
    ),
    "GraphRegressor": (
        f"{_ESTIMATOR} regression_ labelled_ estimated_rmse_ feature_weights_ part_weights_"
    ),
    "Regression": "sigma centre unit values shared embedding models weights residuals",
    "Process": "intercept slope kernel",
    "Posterior": "extension calibration probabilities unreachable labelled far",
    "Calibration": "inverse_temperature class_weight floor",
    "NeighborMean": "sigma scores balance",
    "Balance": "offset class_weight",
    "PooledExtension": "sigma logits features",
    "FeaturePool": "embedding models weights",
    "Embedding": "n_columns columns centre unit axes bound",
    "KernelModel": "scale slope offset curvature coefficients",
    "Forest": "root column child value answer classes",
    "Mixture": "axes slope offset curvature",
    "Certificate": (
        "accepted accuracy_interval precision confidence share checked wrong more_checks n_answers"
    ),
    "Explanation": "row label probability rows labels shares graph_weight",
    "Report": "summary classes label_counts recall predicted_share advice",
    # Tables
    "FeatureEncoder": "metric n_columns encodings means",
    "Projection": "metric n_columns encodings means matrix names",
    "NumberEncoding": "column notation fill center scale knee marks_gaps periods",
    "CategoryEncoding": "column levels is_binary",
    "TextEncoding": "column idf directions",
    # Graphs
    "Nodes": "graph node_of vague",
    "NeighborGraph": (
        "edges geometry component n_components n_links duplicate_of counts from_weights shuffled"
    ),
    "Geometry": "options metric data scaling whitening hubs radius columns length_unit",
    "GraphOptions": _GRAPH_OPTIONS,
    "LocalScaling": "k local_scale",
    "Whitening": "share centre matrix data scaling",
    # Labelers
    "DefaultRule": "",
    "Balanced": "labeler background size_trust fade rival_handicap",
    "Harmonic": "class_mass class_prior solver",
    "Delalleau": "subset subset_size label_weight random_state solver",
    "Mincut": "",
    "Spreading": "alpha",
    "Poisson": "",
    # Curves, and learning across data sets
    "Instance": "graph labeler n_jobs marker classes codes truth",
    "FeedbackSet": "low high loss",
    "LossCurve": "edges losses n_solves edge_error score_error",
    "LearnedGraph": "n_neighbors sigma curves params",
    "OnlineHistory": "n_neighbors sigmas losses regret best",
    "Exp3Set": (
        "bounds bounds_given n_neighbors step_size step n_rounds gap set_losses generator last_k "
        "weights"
    ),
    "Line": "base recent",
    "Boxes": "low high losses sets",
}

_CSR_PARTS = "data", "indices", "indptr", "shape"


def pack_csr(matrix: Any) -> dict[str, Any]:
    return {part: getattr(matrix, part) for part in _CSR_PARTS}


def unpack_csr(value: Any) -> Any:
    """Any other value comes back as it is."""
    if not isinstance(value, dict) or tuple(value) != _CSR_PARTS:
        return value
    return sparse.csr_array((value["data"], value["indices"], value["indptr"]), value["shape"])
