import pytest

from shakedown import InputError
from shakedown.site.extras import read_site


@pytest.mark.parametrize(
    ("site", "message"),
    [
        ({"ndoes": 4}, "unknown key 'ndoes'; did you mean 'nodes'"),
        ({"nodes": "4"}, "write a number above 0"),
        ({"nodes": 0}, "write a number above 0"),
        ({"setting": "large"}, "write small or production"),
        ({"filesystems": {"a b": "/x"}}, "name a file system with letters"),
        ({"filesystems": {"x": "scratch"}}, "starts with /"),
        ({"filesystems": {"x": {"path": "/x", "shraed": False}}}, "did you mean 'shared'"),
        ({"software": {"ior": {"modle": "ior"}}}, "did you mean 'module'"),
        ({"software": {"ior": "ior"}}, "write a dictionary"),
        ({"software": {"ior": {"spack": "ior", "path": "/x"}}}, "keep one"),
        ({"software": {"ior": {"env_vars": {"a;b": "1"}}}}, "not the name of a variable"),
    ],
)
def test_a_mistake_is_named(site, message):
    with pytest.raises(InputError, match=f"s:p: extras.*{message}"):
        read_site("s:p", {"shakedown": site})


@pytest.mark.parametrize("feature", ["GPU", "gpus", "gup", "kln"])
def test_a_misspelt_feature_is_named(feature):
    with pytest.raises(InputError, match=f"'{feature}' looks like"):
        read_site("s:p", {}, [feature])


def test_a_sites_own_features_and_extras_pass():
    features = ["cpu", "gnu", "gpfs", "nvgpu", "remote", "mkl"]
    assert read_site("s:p", {"mem_per_node": 1, "shakedown": {"nodes": 2}}, features).nodes == 2
    read_site("s:p", {}, ["gpu", "gpus"])
    with pytest.raises(InputError, match="'shakdown'; write 'shakedown'"):
        read_site("s:p", {"shakdown": {}})
