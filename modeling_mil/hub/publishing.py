"""Publishing a model folder or a built dataset to the Hub, in one commit."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path

from huggingface_hub import CommitInfo, CommitOperationAdd, CommitOperationDelete, HfApi, get_token
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, RevisionNotFoundError
from huggingface_hub.utils import httpx

from .. import model
from ..errors import InputError
from ..model.configuration import MultiInstanceConfig
from .dataset_folder import built_metadata, dataset_files
from .model_card import model_card

# A list of what goes up, and not of what stays: a model's folder may hold pickles or users' messages.
MODEL_FILES = (
    *("README.md", "config.json", "processor_config.json", "model*.safetensors", "model*.index.json"),
    *("tokenizer*.json", "special_tokens_map.json", "added_tokens.json", "vocab.*", "merges.txt", "*.model"),
    *(path.name for path in Path(model.__file__).parent.glob("*.py")),
)
OUTDATED = ("data/*.parquet", "model*.safetensors", "model*.index.json")


def repo_type_of(folder: Path) -> str:
    if built_metadata(folder):
        return "dataset"
    if (folder / "config.json").is_file() and any(folder.glob("model*.safetensors")):
        return "model"
    raise InputError(f"{folder} holds no model or dataset. Give a folder from `mil train` or `mil build`.")


def files_to_publish(folder: Path, repo_id: str) -> dict[str, Path | bytes]:
    """Each file's name in the repo, and its content."""
    if repo_type_of(folder) == "dataset":
        return {name: folder / name for name in dataset_files(folder)}
    files: dict[str, Path | bytes] = {
        path.name: path for path in sorted(folder.iterdir()) if _matches(path.name, MODEL_FILES)
    }
    if "README.md" in files:
        card = (folder / "README.md").read_text(encoding="utf-8")
    else:
        card = model_card(MultiInstanceConfig.from_pretrained(folder), repo_id).content
    example = r'(?<=AutoModel\.from_pretrained\(")[^"]*(?=", trust_remote_code=True\))'
    return files | {"README.md": re.sub(example, lambda _: repo_id, card).encode("utf-8")}


def open_repo(repo_id: str, repo_type: str, private: bool | None, token: str | None) -> str:
    """Create the repo if need be, and give its full id."""
    if not (token or get_token()):
        raise InputError("There is no Hub token. Run `hf auth login`, or set HF_TOKEN.")
    api = HfApi(token=token)
    with _plain_errors(repo_id):
        repo_id = api.create_repo(repo_id, repo_type=repo_type, private=private, exist_ok=True).repo_id
        if private and not api.repo_info(repo_id, repo_type=repo_type).private:
            raise InputError(
                f"{repo_id} exists and is public, so nothing was sent. Choose another name, or "
                "pass --public to publish there."
            )
    return repo_id


def publish(
    folder: Path,
    repo_id: str,
    private: bool | None = None,
    revision: str | None = None,
    token: str | None = None,
    message: str | None = None,
) -> CommitInfo:
    """A dataset is private unless `private` is False, since its terms are not ours to grant."""
    repo_type = repo_type_of(folder)
    if private is None and repo_type == "dataset":
        private = True
    repo_id = open_repo(repo_id, repo_type, private, token)
    files = files_to_publish(folder, repo_id)
    api = HfApi(token=token)
    with _plain_errors(repo_id):
        try:
            present = api.list_repo_files(repo_id, repo_type=repo_type, revision=revision)
        except RevisionNotFoundError:
            api.create_branch(repo_id, branch=revision or "main", repo_type=repo_type)
            present = api.list_repo_files(repo_id, repo_type=repo_type, revision=revision)
        outdated = [name for name in present if name not in files and _matches(name, OUTDATED)]
        return api.create_commit(
            repo_id,
            [*(CommitOperationAdd(*file) for file in files.items()), *map(CommitOperationDelete, outdated)],
            commit_message=message or f"Upload the {repo_type}",
            repo_type=repo_type,
            revision=revision,
        )


def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)


@contextmanager
def _plain_errors(repo_id: str) -> Iterator[None]:
    # The library's own words are not repeated, since they can quote the request.
    try:
        yield
    except HFValidationError as error:
        raise InputError(f"{repo_id!r} is not a repo id. Write it as your-name/your-model.") from error
    except (httpx.TransportError, HfHubHTTPError, RuntimeError) as error:
        cause = error.__cause__ if isinstance(error, RuntimeError) else error  # uploads wrap theirs
        if isinstance(cause, httpx.TransportError):
            raise InputError(
                "The connection to the Hub failed. A push is one commit, so the repo is not half "
                "written. Check the network, and push again."
            ) from None
        if not isinstance(cause, HfHubHTTPError):
            raise
        status = cause.response.status_code
        if status in (401, 403, 404):
            raise InputError(
                f"Your token has no right to write to {repo_id} (HTTP {status}). Log in with a write "
                "token (`hf auth login`), and use a name under your own account."
            ) from None
        raise InputError(f"The Hub refused the push to {repo_id} (HTTP {status}). Try again later.") from None
