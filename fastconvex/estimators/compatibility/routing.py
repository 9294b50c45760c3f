"""scikit-learn's metadata routing, for estimators that pass metadata to a splitter, a scorer or members.

A request is True, False, an alias, or None if the user has not stated it. Where it is not stated, the
behaviour is the same as without routing: the splitter gets `groups`, and the scorer and the members get
`sample_weight`.
"""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from sklearn import get_config
from sklearn.utils import _safe_indexing
from sklearn.utils.metadata_routing import (
    MetadataRequest,
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)

from ..._kernels.arrays import Indices

Requests: TypeAlias = dict[str, bool | str | None]
Metadata: TypeAlias = dict[str, Any]


def search_routing(own: MetadataRequest, cv: Any, scoring: Any) -> MetadataRequest:
    """Add to a cross-validated estimator's requests those of its splitter and its scorer."""
    of_scorer, for_fitting = _stated_requests(scoring, "score"), own.fit.requests["sample_weight"]
    _request_for(own.score, of_scorer)
    _request_for(own.fit, _stated_requests(cv, "split"))
    _request_for(own.fit, {name: request for name, request in of_scorer.items() if request})
    own.fit.add_request(param="sample_weight", alias=for_fitting)  # a scorer cannot decide this for fit
    # With a number of folds, groups are always used. scikit-learn's splitters state their own request.
    is_plain_splitter = hasattr(cv, "split") and not hasattr(cv, "get_metadata_routing")
    _request_for(own.fit, {"groups": cv is None or isinstance(cv, Integral) or is_plain_splitter})
    return own


def routed(consumer: Any, method: str, given: Metadata, by_default: str) -> Metadata:
    """The metadata that the consumer has requested, under the names that it uses.

    It also gets the metadata named `by_default`, unless it has stated another request for that.
    """
    requests: Requests = {by_default: True} | (_stated_requests(consumer, method) if _is_routing() else {})
    keys = {
        name: request if isinstance(request, str) else name for name, request in requests.items() if request
    }
    return {name: given[key] for name, key in keys.items() if given.get(key) is not None}


def refuse_unrequested(estimator: Any, method: str, params: Metadata) -> None:
    """Raise a TypeError for any keyword argument that nothing has requested."""
    if not params:
        return
    requests = getattr(estimator.get_metadata_routing(), method).requests if _is_routing() else {}
    if unwanted := sorted(name for name in params if not requests.get(name)):
        raise _unexpected(estimator, method, unwanted)


def wrapper_routing(wrapper: Any) -> MetadataRouter:
    """A multiclass wrapper's router. `sample_weight` may be requested by the wrapper or its estimator."""
    own, member = wrapper._get_metadata_request(), get_routing_for_object(wrapper.estimator)
    if not isinstance(member, MetadataRequest) or member.fit.requests.get("sample_weight", False) is not None:
        _request_for(own.fit, {"sample_weight": False})
    elif own.fit.requests["sample_weight"] is not None:
        _request_for(member.fit, {"sample_weight": False})
    return _router(wrapper, member).add_self_request(own)


def routed_to_members(wrapper: Any, sample_weight: Any, params: Metadata) -> Metadata:
    """The keyword arguments for the `fit` of a wrapper's members."""
    given = params if sample_weight is None else params | {"sample_weight": sample_weight}
    if not _is_routing():
        if params:
            raise _unexpected(wrapper, "fit", sorted(params))
        return given
    if isinstance(member := get_routing_for_object(wrapper.estimator), MetadataRequest):
        _request_for(member.fit, {"sample_weight": True})
    return dict(process_routing(_router(wrapper, member), "fit", **given)["estimator"]["fit"])


def of_rows(metadata: Mapping[str, Any], rows: Indices, n_rows: int) -> Metadata:
    """The metadata for the given rows. A value that does not have one entry for each row is kept whole."""
    return {
        name: _safe_indexing(value, rows) if np.shape(value)[:1] == (n_rows,) else value
        for name, value in metadata.items()
    }


def _is_routing() -> bool:
    return get_config()["enable_metadata_routing"]


def _stated_requests(consumer: Any, method: str) -> Requests:
    requests = getattr(get_routing_for_object(consumer), method).requests
    return {name: request for name, request in requests.items() if request is not None}


def _request_for(method: Any, requests: Requests) -> None:
    """Make a method request the metadata that it must pass on, unless the user has stated its request."""
    for name, request in requests.items():
        key = request if isinstance(request, str) else name
        if method.requests.get(key) is None:
            method.add_request(param=key, alias=bool(request))
        if key != name and method.requests.get(name, False) is None:
            method.add_request(param=name, alias=False)


def _router(wrapper: Any, member: Any) -> MetadataRouter:
    mapping = MethodMapping().add(caller="fit", callee="fit")
    return MetadataRouter(owner=wrapper).add(estimator=member, method_mapping=mapping)


def _unexpected(estimator: Any, method: str, names: list[str]) -> TypeError:
    return TypeError(
        f"{type(estimator).__name__}.{method} got unexpected arguments, {names}. It takes other metadata "
        "only with enable_metadata_routing=True, for an object that has requested it."
    )
