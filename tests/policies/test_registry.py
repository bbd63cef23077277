import sys
from pathlib import Path

import gymnasium as gym
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scoutgym.policies import Policy, make_policy, registry
from scoutgym.policies.env_registry import env_id

MINE = """
from scoutgym.policies import Policy
from scoutgym.policies.env_registry import env_id

class Sitter(Policy):
    def __init__(self, env, seed=None, node=3):
        super().__init__(env, seed)
        self.node = node

    def act(self, observation):
        return self.node

class Model:
    def predict(self, observation, state=None, deterministic=False, action_masks=None):
        assert deterministic and len(action_masks) == 9
        return 3 + (state or 0), (state or 0) + 1

class Plain:
    def act(self, observation):
        return 3

def factory(env):
    return Model()

def load(seed):
    return Model()

def function(observation):
    return 3

def terse(x):
    return x[0]

def forgetful(env):
    pass

model, number = Model(), 3
"""


@pytest.fixture
def env(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("own.py").write_text(MINE)
    yield gym.make("scoutgym/HomeInteraction-v0", days=0.1)
    sys.modules.pop("own", None)


@pytest.mark.parametrize("task", registry.POLICIES)
def test_every_name_in_the_tables_exists(task):
    for name in (*registry.POLICIES[task], *registry.LINE_UPS[task]):
        assert callable(registry.resolve_policy(name, task)[0])
    assert registry.scorecard_class(task).charts


@pytest.mark.parametrize("name", ["Sitter", "Plain", "factory", "load", "function", "model"])
@pytest.mark.parametrize("module", ["own", "./own.py"])
def test_a_users_policy_comes_from_the_current_folder(env, module, name):
    policy = make_policy(f"{module}:{name}", env, seed=0)
    assert isinstance(policy, Policy)
    assert policy.act(env.reset(seed=0)[0]) == 3


def test_a_recurrent_model_keeps_its_state_until_the_reset(env):
    policy, (observation, _) = make_policy("own:model", env), env.reset(seed=0)
    assert [policy.act(observation), policy.act(observation)] == [3, 4]
    policy.reset()
    assert policy.act(observation) == 3


def test_keywords_override_written_options(env):
    assert make_policy("own:Sitter,node=5", env).node == 5
    assert make_policy("own:Sitter,node=5", env, node=6).node == 6


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dp", r"Unknown policy 'dp'.*greedy.*module:name"),
        ("", "Unknown policy"),
        ("own:Siter", "Did you mean 'Sitter'"),
        ("onw:Sitter", "No module 'onw'"),
        ("gone.py:Sitter", "no file gone.py"),
        ("own:Sitter,nod=1", "Did you mean 'node'"),
        ("own:Sitter,node", "node=VALUE"),
        ("own:number", "3 is no policy"),
        ("own:forgetful", "made None"),
        ("own:terse", "call its parameter obs"),
    ],
)
def test_a_mistake_is_named(env, text, message):
    with pytest.raises((ValueError, TypeError, OSError), match=message):
        make_policy(text, env)


values = st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | st.lists(st.integers())


@given(
    st.dictionaries(
        st.sampled_from(["alpha", "per_time", "x"]), values | st.sampled_from(["a/b.json", "{{}}"])
    )
)
def test_options_survive_their_text_form(options):
    text = ",".join(["name", *(f"{key}={value}" for key, value in options.items())])
    assert registry.parse_policy(text) == ("name", options)
    assert registry.split_policies(f"first,{text},last") == ["first", text, "last"]


@pytest.mark.parametrize("name", ["SonarExplore-v0", "scoutgym/SonarExplore-v0", "sonarexplore"])
def test_an_env_id_needs_no_namespace(name):
    assert env_id(name) == "scoutgym/SonarExplore-v0"
