"""Publishing a model folder or a built dataset to the Hub, in one commit."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from huggingface_hub import CommitInfo, CommitOperationAdd, CommitOperationDelete, HfApi, get_token
from huggingface_hub.errors import (
    HfHubHTTPError,
    HFValidationError,
    OfflineModeIsEnabled,
    RevisionNotFoundError,
)
from huggingface_hub.utils import httpx

from ..errors import InputError, causes, is_disk_full
from ..model.settings import holds_users_words
from .dataset_folder import built_metadata, dataset_files
from .files import CONFIG, GRAPH, HEAD, MANIFEST, model_files, plain_errors
from .model_card import model_card

OUTDATED = ("data/*.parquet", "model*.safetensors", "model*.index.json", CONFIG, MANIFEST, GRAPH, HEAD)


def repo_type_of(folder: Path) -> str:
    """Say whether a folder holds a "model" or a "dataset"."""
    if built_metadata(folder):
        return "dataset"
    if (folder / MANIFEST).is_file() or (
        (folder / CONFIG).is_file() and any(folder.glob("model*.safetensors"))
    ):
        return "model"
    raise InputError(
        f"{folder} holds no model or dataset. Give a folder from `mil train`, `mil export` or `mil build`."
    )


def files_to_publish(folder: Path, repo_id: str) -> dict[str, Path | bytes]:
    """Give each file's name in the repo, and its content."""
    if repo_type_of(folder) == "dataset":
        return {name: folder / name for name in dataset_files(folder)}
    files: dict[str, Path | bytes] = {path.name: path for path in model_files(folder)}
    if "README.md" in files:
        card = (folder / "README.md").read_text(encoding="utf-8")
    else:
        card = model_card(_config(folder), repo_id, is_export=MANIFEST in files).content
    example = r'(?<=AutoModel\.from_pretrained\(")[^"]*(?=", trust_remote_code=True\))'
    return files | {"README.md": re.sub(example, lambda _: repo_id, card).encode("utf-8")}


def open_repo(repo_id: str, repo_type: str, private: bool | None, token: str | None) -> str:
    """Create the repo if need be, and give its full id."""
    if not (token or get_token()):
        raise InputError("There is no Hub token. Run `hf auth login`, or set HF_TOKEN.")
    api = HfApi(token=token)
    with _plain_errors(repo_id):
        repo_id = api.create_repo(repo_id, repo_type=repo_type, private=private, exist_ok=True).repo_id
        _check_write_access(api, repo_id, repo_type)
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
    """Upload a folder to the Hub, in one commit.

    A dataset is private unless `private` is False, since its terms are not ours to grant.

    So is an adapted model, which holds words of users' messages.
    """
    repo_type = repo_type_of(folder)
    if private is None and (repo_type == "dataset" or holds_users_words(_config(folder))):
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
        outdated = [
            name for name in present if name not in files and any(fnmatch(name, old) for old in OUTDATED)
        ]
        return api.create_commit(
            repo_id,
            [*(CommitOperationAdd(*file) for file in files.items()), *map(CommitOperationDelete, outdated)],
            commit_message=message or f"Upload the {repo_type}",
            repo_type=repo_type,
            revision=revision,
        )


def _config(folder: Path) -> dict[str, Any]:
    with plain_errors(str(folder)):
        if (folder / MANIFEST).is_file():
            return json.loads((folder / MANIFEST).read_bytes())["config"]
        return json.loads((folder / CONFIG).read_bytes())


def _check_write_access(api: HfApi, repo_id: str, repo_type: str) -> None:
    """Check that the token may write, since `create_repo` hides a refusal when the repository exists."""
    try:
        api.auth_check(repo_id, repo_type=repo_type, write=True)
    except HfHubHTTPError as error:
        if error.response.status_code != 404:  # the repo is there, so this is a mirror without that route
            raise


@contextmanager
def _plain_errors(repo_id: str) -> Iterator[None]:
    # The library's own words are not repeated, since they can quote the request.
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # Xet's errors share no narrower class
        if is_disk_full(error):
            raise
        known = (cure for cause in reversed(causes(error)) if (cure := _cure(cause, repo_id)))
        other = (
            f"The upload to {repo_id} failed ({type(error).__name__}). Push again, or set "
            "HF_HUB_DISABLE_XET=1."
        )
        raise InputError(next(known, other)) from None


def _cure(error: BaseException, repo_id: str) -> str | None:
    status = error.response.status_code if isinstance(error, HfHubHTTPError) else None
    if isinstance(error, HFValidationError):
        return f"{repo_id!r} is not a repo id. Write it as your-name/your-model."
    if isinstance(error, OfflineModeIsEnabled):
        return "The Hub's client is in offline mode. Unset HF_HUB_OFFLINE, and push again."
    if status in (401, 403, 404) or type(error).__name__ == "XetAuthenticationError":
        return (
            f"Your token has no right to write to {repo_id}. Log in with a write token (`hf auth login`), "
            "and use a name under your own account."
        )
    if isinstance(error, httpx.TransportError | ConnectionError | TimeoutError):
        return (
            "The connection to the Hub failed. A push is one commit, so the repo is not half written. "
            "Check the network, and push again."
        )
    if status == 413:
        return f"The files are too large for {repo_id} (HTTP 413). Free some of your storage on the Hub."
    if status in (400, 422) or isinstance(error, ValueError):
        return (
            f"The Hub takes the push to {repo_id} for invalid. Check the metadata at the top of README.md, "
            "and the names of the repo and the branch."
        )
    return f"The Hub refused the push to {repo_id} (HTTP {status}). Try again later." if status else None
