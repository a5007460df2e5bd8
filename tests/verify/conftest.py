from tests.runtime.conftest import project, shapes_data  # noqa: F401
