import pytest

import coldstart_gym  # noqa: F401

torchrl_envs = pytest.importorskip("torchrl.envs")


@pytest.mark.parametrize("with_info", [False, True], ids=["plain", "auto_register_info_dict"])
@pytest.mark.parametrize(
    ("env_id", "keywords"),
    [
        ("ColdStart-Netflix-v0", {}),
        ("ColdStart-Books-v0", {"patience": 3}),
        ("ColdStart-Shop-v0", {"screen": 4, "budget": 3}),
        ("ColdStart-Feed-v0", {"groups": 4}),
        ("ColdStart-Feed-v0", {"groups": 4, "screen": 1, "observation": "belief", "patience": 2}),
    ],
)
def test_torchrl_plays_whole_episodes(env_id, keywords, with_info):
    env = torchrl_envs.GymEnv(env_id, categorical_action_encoding=True, **keywords)
    if with_info:
        env = env.auto_register_info_dict()
    torchrl_envs.check_env_specs(env)
    rollout = env.rollout(30, break_when_any_done=False)
    assert rollout["next", "terminated"].sum() >= 3
    if with_info:
        assert (rollout["next", "action_mask"] == 0).any(-1).all()
