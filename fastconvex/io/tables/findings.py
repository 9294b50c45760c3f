"""The surveys of a training table's columns, and the features that follow from them."""

from collections import defaultdict

from ..encoding import Column
from .cells import Cells
from .names import Names, listed
from .plan import Plan
from .spelling import PLAIN_NUMBER
from .survey import MOST_CATEGORIES, MOST_CHOSEN_CATEGORIES, Origin, Survey
from .verdict import Verdict, verdict_on


class Findings:
    def __init__(self, plan: Plan, names: Names) -> None:
        self.plan, self.names = plan, names
        self.surveys = {} if plan.earlier else {name: Survey(name) for name in plan.features}
        self.given_up: dict[str, Verdict] = {}
        self.notes: list[str] = []

    def add(self, columns: dict[str, Cells], origin: Origin) -> None:
        """A column with too many words to be categories is judged at once, which bounds memory."""
        for name, survey in list(self.surveys.items()):
            cells = columns[name]
            survey.add(Cells(cells.numbers) if name in self.plan.numeric else cells, origin)
            if self.plan.features[name] == "category":
                if len(survey.words) > MOST_CHOSEN_CATEGORIES:
                    raise ValueError(f"The column {name!r} has over {MOST_CHOSEN_CATEGORIES:,} categories.")
            elif len(survey.words) > MOST_CATEGORIES:
                self.given_up[name] = verdict_on(self.surveys.pop(name))
        for name in self.given_up:
            columns.pop(name, None)

    def columns(self, labels: Survey) -> tuple[Column, ...]:
        columns, left_out = [], defaultdict(list)
        self._note_merges(labels.name, labels.spellings())
        self._note_lone_labels(labels)
        for name in self.plan.features:
            verdict = self.given_up.get(name) or self._verdict(self.surveys[name])
            if verdict == "numbers":
                columns.append(Column(name, fill=self.surveys[name].mean))
            elif verdict == "categories":
                columns.append(Column(name, categories=self._categories(self.surveys[name])))
            elif verdict != "no values" or name not in self.names.padding:
                left_out[verdict].append(name)
        self.notes += [f"left out {listed(names, 100)} ({verdict})" for verdict, names in left_out.items()]
        if not columns:
            raise ValueError(
                f"{self.names.path} has no usable column: {'; '.join(self.notes) or 'all are ignored'}. "
                "List a column as numeric or categorical to keep it."
            )
        if repeated := self.names.repeated:
            self.notes.append(f"numbered the columns that share the name {listed(sorted(repeated))}")
        return tuple(columns)

    def _verdict(self, survey: Survey) -> Verdict:
        if survey.name in self.plan.numeric:
            if not survey.n_numbers:
                raise ValueError(f"The column {survey.name!r} is listed as numeric, but it has no number.")
            return "numbers"
        if self.plan.features[survey.name] == "category" and survey.words:
            return "categories"
        verdict = verdict_on(survey, is_index=survey.name == self.names.index)
        if verdict == "categories" and survey.n_numbers:
            word = listed([survey.words.most_common(1)[0][0]])
            self.notes.append(
                f"read {survey.name!r} as categories, since it mixes numbers with words like {word}"
            )
        return verdict

    def _categories(self, survey: Survey) -> tuple[str | None, ...]:
        groups = survey.spellings()
        self._note_merges(survey.name, groups)
        order = sorted(
            groups, key=lambda key: (0, float(key), key) if PLAIN_NUMBER.fullmatch(key) else (1, 0, key)
        )
        return *(groups[key][0] for key in order), *([None] if survey.n_filled < survey.n_rows else [])

    def _note_lone_labels(self, labels: Survey) -> None:
        """Among large classes, a class of one row is most often a misspelling."""
        sizes = {group[0]: sum(labels.words[word] for word in group) for group in labels.spellings().values()}
        lone = [label for label, size in sizes.items() if size == 1]
        if lone and labels.n_rows >= 10 * len(sizes):
            self.notes.append(f"found only one row with each of the labels {listed(lone)}")

    def _note_merges(self, name: str, groups: dict[str, list[str]]) -> None:
        if merged := [spellings for spellings in groups.values() if len(spellings) > 1]:
            self.notes.append(f"merged spellings in {name!r}, such as {listed(merged[0], 3)}")
