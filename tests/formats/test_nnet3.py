import struct

import numpy as np
import pytest

import safeio
from safeio._formats.kaldi.nnet3 import check_model
from support.tables import KALDI, Writer

INPUTS = "input-node name=input dim=4\ninput-node name=ivector dim=3\n"


@pytest.fixture
def check(tmp_path):
    """Checks one example, whose parts are (first frame, rows, columns), against a model."""

    def run(model, **parts):
        parts = {"input": (-1, 4, 4), "output": (0, 2, 5), **parts}
        made = {name: (p[0], np.ones(p[1:], "f4")) for name, p in parts.items() if p}
        Writer().ark(tmp_path / "egs.ark", {"eg": Writer().example(**made)})
        (tmp_path / "model").write_bytes(model if isinstance(model, bytes) else model.encode())
        return check_model(safeio.KaldiSource(tmp_path / "egs.ark"), tmp_path / "model")

    return run


def config(descriptor, component="type=AffineComponent output-dim=5"):
    return (
        f"{INPUTS}component name=c {component}  # A comment.\n"
        f"component-node name=a component=c input={descriptor}\n"
        "output-node name=output input=a objective=linear\n"
    )


def mdl(left=1, right=1):
    context = b"<LeftContext> %s<RightContext> %s" % (Writer().int(left), Writer().int(right))
    transitions = b"\0B<TransitionModel> <Topology> \x04\x01\0\0\0</TransitionModel> "
    return (
        transitions + (KALDI / "final.raw").read_bytes()[2:] + context + b"<Priors> FV \4\0\0\0\0"
    )


MODELS = {name: (KALDI / f"final.{name}").read_bytes() for name in ("config", "info", "raw")}
MODELS["mdl"] = mdl()
MODELS["am-info"] = (
    b"nnet3-am-info final.mdl \ninput-dim: 4\nivector-dim: 3\nnum-pdfs: 5\nprior-dimension: 0\n"
    b"# Nnet info follows.\n" + MODELS["info"]
)
all_models = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


@all_models
@pytest.mark.parametrize("name", ["egs", "cegs"])
def test_kaldis_own_examples(tmp_path, model, name):
    path = tmp_path / "model"
    path.write_bytes(model)
    assert check_model(safeio.KaldiSource(KALDI / f"{name}.with_ivector.ark"), path) == ([], [])
    report = check_model(safeio.KaldiSource(KALDI / f"{name}.without_ivector.ark"), path)
    (problem,) = report.problems
    cause, _, route, node, hint = str(problem).splitlines()
    assert (
        cause == "the model needs the input 'ivector' of size 3, but the examples have only 'input'"
    )
    assert route.strip() == (
        "output <- output.affine <- l60.relu <- (57 more) <- l2.relu <- l1.relu <- lda <- ivector"
    )
    assert "'lda' reads ReplaceIndex(ivector, t, 0)" in node
    assert "--feat.online-ivector-dir" in hint
    assert isinstance(problem, safeio.SchemaError) and problem.dataset == "ivector"


@all_models
def test_wrong_sizes_and_too_little_context(check, model):
    report = check(model, input=(0, 3, 7), ivector=(0, 1, 2), output=(0, 2, 6))
    assert [problem.cause for problem in report.problems] == [
        "the model's input 'input' has size 4, but the examples' has 7",
        "the model's output 'output' has size 5, but the examples' has 6",
        "the model's input 'ivector' has size 3, but the examples' has 2",
        "the model needs 1 frames of left and 1 of right context in 'input', "
        "but the examples have 0 and 1",
    ]


@pytest.mark.parametrize(
    ("descriptor", "needed"),
    [
        ("Append(input, ivector)", True),
        ("Sum(input, Scale(-0.5, Round(ivector, 10)))", True),
        ("Switch(input, ivector)", True),
        ("Failover(ivector, Offset(ivector, 1, 0))", True),
        ("Append(IfDefined(ivector), IfDefined(Offset(a, -1)), ivector)", True),
        ("Append(input, IfDefined(ReplaceIndex(ivector, t, 0)))", False),
        ("Append(input, Failover(ivector, Const(0.0, 3)))", False),
        ("'Failover(input,ivector)'", False),
        ("Append(input, IfDefined(Append(Offset(a, -1), ivector)))", False),
    ],
)
def test_optional_inputs(check, descriptor, needed):
    problems, warnings = check(config(descriptor))
    assert [problem.dataset for problem in problems] == ["ivector"] * needed
    assert ["silently" in warning for warning in warnings] == [True] * (not needed)
    if needed and "Failover" in descriptor:
        assert f"{descriptor}, and both branches fail" in problems[0].excerpt


def test_nodes_that_need_no_input_and_ranges_of_columns(check):
    assert check(config("ivector", "type=ConstantComponent output-dim=5")).problems == []
    sliced = config("part") + "dim-range-node name=part input-node=ivector dim-offset=0 dim=2\n"
    assert check(sliced).problems[0].excerpt.startswith("output <- a <- part <- ivector\n")


@pytest.mark.parametrize(
    ("descriptor", "offsets", "context"),
    [
        ("Append(Offset(input, -2), Offset(Offset(input, 1), 2))", "0", (2, 3)),
        ("Append(input, IfDefined(Offset(input, -9)))", "-3,0,1", (3, 1)),
        ("Failover(Offset(input, -9), input)", "-2,2", (2, -7)),
    ],
)
def test_context(check, descriptor, offsets, context):
    model = config(descriptor, f"type=TdnnComponent output-dim=5 time-offsets={offsets}")
    left, right = context[0], max(context[1], 0)
    assert check(model, input=(-left, left + 2 + right, 4)).problems == []
    (problem,) = check(model, input=(1 - left, left + 1 + right, 4)).problems
    assert f"--left-context {left} --right-context {right}" in problem.hint


@pytest.mark.parametrize("binary", [True, False])
def test_context_inside_saved_components(check, binary):
    writer = Writer(binary)
    nodes = "".join(line for line in config("input").splitlines(True) if "type=" not in line)
    offsets = struct.pack("<b3i", 4, 2, -3, 0) if binary else b"[ -3 0 ]\n"
    model = b"\0B" * binary + b"<Nnet3> \n" + nodes.encode() + b"\n<NumComponents> " + writer.int(1)
    model += b"<ComponentName> c <TdnnComponent> <TimeOffsets> " + offsets
    problems, warnings = check(model + b"</TdnnComponent> </Nnet3> ")
    assert "needs 3 frames of left" in problems[0].cause
    assert "size of 'output' was not checked" in warnings[0]


def test_the_stated_context_counts(check):
    stated = MODELS["info"].replace(b"left-context: 1", b"left-context: 8")
    for model in (stated, mdl(left=8)):
        (problem,) = check(model, ivector=(0, 1, 3)).problems
        assert "needs 8 frames of left" in problem.cause


def test_names_that_the_model_lacks(check):
    missing, unknown = check(MODELS["config"], ivectors=(0, 1, 3)).problems
    assert (missing.hint, unknown.hint) == ("did you mean 'ivectors'?", "did you mean 'ivector'?")
    (problem,) = check(config("input"), output=None).problems
    assert "no targets" in problem.cause


def test_a_problem_of_some_examples_says_how_many(tmp_path):
    both = [(KALDI / f"egs.{name}_ivector.ark").read_bytes() for name in ("with", "without")]
    (tmp_path / "a").write_bytes(b"".join(both))
    (problem,) = check_model(safeio.KaldiSource(tmp_path / "a"), KALDI / "final.raw").problems
    assert problem.record == 11 and problem.cause.endswith("(10 of 21 examples)")


def test_plain_matrices_are_not_examples():
    (problem,) = check_model(safeio.KaldiSource(KALDI / "feats.ark"), KALDI / "final.raw").problems
    assert "egs" in problem.hint


def test_a_very_deep_network(check):
    layers = (f"component-node name=n{i + 1} component=c input=n{i}\n" for i in range(3000))
    first = "component-node name=n0 component=c input=Append(input, ivector)\n"
    (problem,) = check(config("n3000") + first + "".join(layers)).problems
    assert problem.excerpt.splitlines()[0].endswith("(2,997 more) <- n2 <- n1 <- n0 <- ivector")


@pytest.mark.parametrize(
    ("model", "lineno", "words"),
    [
        (config("Apend(input)"), 4, "did you mean 'Append'"),
        (config("Offset(input)"), 4, "further argument of Offset"),
        (config("Offset(input, x)"), 4, "expected an integer"),
        (config("Append(input"), 4, r"the '\)' of Append"),
        (config("input ivector"), 4, "the end of the descriptor"),
        (config("inptu"), 4, "did you mean 'input'"),
        (config("output"), 4, "which is an output"),
        (INPUTS + INPUTS, 3, "used twice"),
        ("input-node name=input\n", 1, "lacks dim="),
        ("input dim=40 name=input\n", 1, "xconfig"),
        (INPUTS, None, "no output-node"),
        (MODELS["raw"][:9000], None, "cut off"),
        (b"\0B<TransitionModel> </TransitionModel> <DIMENSION> ", None, "not a whole nnet3"),
    ],
    ids=range(13),
)
def test_bad_models(check, model, lineno, words):
    with pytest.raises(safeio.FormatError, match=words) as caught:
        check(model)
    assert caught.value.lineno == lineno and caught.value.path.endswith("model")


def test_nesting_is_limited(check):
    assert check(config("IfDefined(" * 100 + "input" + ")" * 100)).problems == []
    with pytest.raises(safeio.LimitError, match="nesting"):
        check(config("IfDefined(" * 5000 + "input" + ")" * 5000))
