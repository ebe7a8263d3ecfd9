"""The two learners and their solver, against the paper's objectives."""

from itertools import islice

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from streamdet.proposals.coding import STEPS, Coder
from streamdet.proposals.learning import (
    Problem,
    Solution,
    alternate,
    best_classifier,
    best_codes,
    better_atoms,
    objective,
)


def unit(rows):
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)


def planted(seed, classes, sets=150, n=8, atoms=12, features=40):
    """Each set mixes two atoms of one class."""
    rng = np.random.default_rng(seed)
    truth = unit(rng.normal(size=(atoms, features)))
    used = np.array([rng.choice(range(i % 3, atoms, 3), 2, replace=False) for i in range(sets)])
    mixed = rng.dirichlet((1, 1), (sets, n)) @ truth[used]
    snippets = mixed + rng.normal(0, 0.01, mixed.shape)
    one_hot = used[:, :1, None] % max(classes, 1) == np.arange(classes)
    return Problem(snippets, one_hot.repeat(n, 1).astype(float), 0.05), truth


def as_in_the_paper(problem, solution):
    """Eq 2 for each set, with snippets as columns."""
    d, w, costs = solution.atoms.T, solution.classifier, []
    for x, a, y in zip(problem.snippets.mT, solution.codes.mT, problem.classes.mT, strict=True):
        costs.append(
            np.sum((x - d @ a) ** 2) / x.shape[1]
            + problem.sparsity * sum(np.linalg.norm(row) for row in a)
            + problem.induction * np.sum((w.T @ a - y) ** 2)
            + problem.ridge * np.sum(w**2)
        )
    return np.mean(costs)


def after(rounds, problem, atoms=12):
    return next(islice(alternate(problem, atoms, 0), rounds - 1, None))


@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize("atoms", [12, 60])  # fewer than the features, and more
def test_codes_meet_the_conditions_of_optimality(classes, atoms):
    problem, _ = planted(1, classes, sets=12)
    start = after(2, problem, atoms)
    d, w, codes = start.atoms, start.classifier, best_codes(problem, start, 3000)
    pull = 2 / 8 * (problem.snippets - codes @ d) @ d.T
    pull += 2 * problem.induction * (problem.classes - codes @ w) @ w.T
    used = np.linalg.norm(codes, axis=1) > 0
    assert 0 < used.mean() < 1
    assert pull.mT[used] == pytest.approx(problem.sparsity * unit(codes.mT[used]), abs=1e-5)
    assert np.linalg.norm(pull.mT[~used], axis=1).max() <= problem.sparsity + 1e-5


def test_the_usual_steps_come_close_to_the_optimum():
    problem, truth = planted(2, 0)
    coder, none = Coder(truth, problem.sparsity, 8), np.empty((12, 0))
    quick, exact = (
        objective(problem, Solution(truth, coder.code(problem.snippets, steps), none))
        for steps in (STEPS, 1000)
    )
    assert exact <= quick < 1.01 * exact


def test_atoms_and_classifier_meet_the_conditions_of_optimality():
    problem, _ = planted(3, 3)
    atoms, codes, _ = after(2, problem)
    codes[..., 0] = 0  # an unused atom makes the paper's Eq 16 singular
    for _ in range(200):
        atoms = better_atoms(problem.snippets, codes, atoms)
    pull = np.einsum("sna,snf->af", codes, problem.snippets - codes @ atoms)
    outward, lengths = (pull * atoms).sum(1), np.linalg.norm(atoms, axis=1)
    assert lengths.max() <= 1 + 1e-9 and outward.min() > -1e-6
    assert pull == pytest.approx(outward[:, None] * atoms, abs=1e-6)
    assert outward * (1 - lengths) == pytest.approx(0, abs=1e-6)

    w = best_classifier(problem, codes)
    slope = np.einsum("sna,snc->ac", codes, codes @ w - problem.classes) / len(codes)
    assert problem.induction * slope + problem.ridge * w == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize("steps", [1, STEPS])
@pytest.mark.parametrize("seed", range(3))
def test_the_objective_never_rises(classes, steps, seed):
    problem, _ = planted(seed, classes, sets=30)
    solutions = list(islice(alternate(problem, 16, seed, steps), 15))
    values = [as_in_the_paper(problem, solution) for solution in solutions]
    assert np.diff(values).max() <= 1e-12 and values[-1] < values[0]
    assert objective(problem, solutions[-1]) == pytest.approx(values[-1])


@pytest.mark.parametrize("classes", [0, 3])
def test_a_planted_dictionary_is_recovered(classes):
    problem, truth = planted(2, classes)  # from which k-means alone misses an atom
    problem = problem._replace(ridge=1e-4)  # a large one pays for bending atoms to shrink W

    def worst_match(atoms):
        likeness = abs(unit(atoms) @ truth.T)
        return likeness[linear_sum_assignment(-likeness)].min()

    assert worst_match(after(1, problem).atoms) < 0.5
    assert worst_match(after(50, problem).atoms) > 0.98


def test_induced_codes_tell_their_class():
    problem, _ = planted(5, 3)
    _, codes, classifier = after(10, problem)
    assert ((codes @ classifier).mean(1).argmax(1) == problem.classes[:, 0].argmax(1)).mean() > 0.9
