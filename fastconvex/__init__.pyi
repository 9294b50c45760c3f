"""The whole public interface. Type checkers read this file, and so does lazy-loader."""

from . import convexity as convexity
from . import losses as losses
from . import plot as plot
from .convexity.variable import Parameter as Parameter
from .convexity.variable import Variable as Variable
from .estimators.certify import certify as certify
from .estimators.elastic_net_cv import ElasticNetCV as ElasticNetCV
from .estimators.least_squares import ElasticNet as ElasticNet
from .estimators.least_squares import Lasso as Lasso
from .estimators.least_squares import LinearRegression as LinearRegression
from .estimators.least_squares import Ridge as Ridge
from .estimators.logistic import LogisticRegression as LogisticRegression
from .estimators.logistic_cv import LogisticRegressionCV as LogisticRegressionCV
from .estimators.one_vs_one import OneVsOneClassifier as OneVsOneClassifier
from .estimators.one_vs_rest import OneVsRestClassifier as OneVsRestClassifier
from .estimators.path import path as path
from .estimators.poisson import PoissonRegressor as PoissonRegressor
from .estimators.quantile import QuantileRegressor as QuantileRegressor
from .estimators.sgd import SGDClassifier as SGDClassifier
from .estimators.statistics.margins import margins as margins
from .estimators.svm import LinearSVC as LinearSVC
from .estimators.svm import LinearSVM as LinearSVM
from .estimators.svm_cv import LinearSVMCV as LinearSVMCV
from .io.models.file import load as load
from .io.models.file import save as save
from .io.models.onnx_export import to_onnx as to_onnx
from .io.stream import stream as stream
from .io.svmlight import read_svmlight as read_svmlight
from .io.svmlight import write_svmlight as write_svmlight
from .io.table import read_table as read_table
from .losses import margin_loss as margin_loss
from .objective import Objective as Objective
from .optimize.minimize import minimize as minimize
from .optimize.solution import Solution as Solution
from .solvers.hinge.separation import NotSeparableError as NotSeparableError

__version__: str
