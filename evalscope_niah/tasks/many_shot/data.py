"""The demonstrations and the queries of a run."""

from evalscope_niah.core.errors import InputError
from evalscope_niah.core.randomness import Rng
from evalscope_niah.grading.choices import label_key
from evalscope_niah.sources.tables.reading import Source, read_table
from evalscope_niah.tasks.many_shot.args import ManyShotArgs
from evalscope_niah.tasks.many_shot.examples import INPUT_NAMES, LABEL_NAMES, Example, balanced_order, read_examples

_FEW_LABELS = 10


class Data:
    def __init__(self, args: ManyShotArgs) -> None:
        if args.train is None:
            raise InputError("task: many_shot needs task_args.train: a file, a data set, or inline records.")
        self.notes: list[str] = []
        self.train = self._read(args, args.train, "train", args.train_split, ("train",))
        test = None
        if args.test_split or args.test is not None:
            source = args.train if args.test is None else args.test
            test = self._read(args, source, "test", args.test_split, ("test", "validation"))
        outputs = len({example.label for example in self.train})
        self.free_form = outputs > max(_FEW_LABELS, len(self.train) / 2) if args.free_form is None else args.free_form
        self.labels: list[str] = []
        if not self.free_form:
            test = self._unify_labels(test)
        elif args.free_form is None:
            self.notes.append("Most outputs occur once, so they are graded as free text. task_args.free_form decides.")
        pool = test or self.train
        order = balanced_order(["" if self.free_form else example.label for example in pool], Rng("queries"))
        self.queries = [pool[at] for at in order[: args.queries]]
        if len(pool) < args.queries and "queries" in args.model_fields_set:
            self.notes.append(f"task_args.queries is {args.queries:,}, but there are only {len(pool):,} to ask.")
        if unseen := sorted({query.label for query in self.queries} - set(self.labels)) if self.labels else []:
            problem = f"{len(unseen)} label(s) of the queries are not in the training data: {', '.join(unseen[:5])}."
            if all(query.label in unseen for query in self.queries):
                raise InputError(f"task_args.test: {problem} Its labels are {', '.join(self.labels[:5])}, and so on.")
            self.notes.append(problem)

    def _read(
        self, args: ManyShotArgs, source: Source, role: str, split: str | None, usual: tuple[str, ...]
    ) -> list[Example]:
        names = [*INPUT_NAMES, *LABEL_NAMES, *filter(None, [args.columns.input, args.columns.label])]
        table = read_table(source, f"task_args.{role}", args, names, split, usual)
        examples = read_examples(table, args.columns)
        self.notes += table.notes[:10]
        return examples

    def _unify_labels(self, test: list[Example] | None) -> list[Example] | None:
        """Labels that differ only in case or spacing take their first spelling."""
        first: dict[str, str] = {}
        spellings = dict.fromkeys(example.label for example in [*self.train, *(test or ())])
        unified = {label: first.setdefault(label_key(label), label) for label in spellings}
        if merged := [f"{label!r} as {kept!r}" for label, kept in unified.items() if label != kept]:
            self.notes.append(f"Labels that differ only in spelling are read as one: {', '.join(merged[:5])}.")
        self.train = [Example(text, unified[label]) for text, label in self.train]
        self.labels = sorted({example.label for example in self.train})
        if len(self.labels) < 2:
            raise InputError(f"task_args.train has only the label {self.labels[0]!r}. Check task_args.columns.label.")
        return test and [Example(text, unified[label]) for text, label in test]
