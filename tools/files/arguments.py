"""The arguments of the file tools."""

from typing import Annotated

from pydantic import AfterValidator, ConfigDict, Field

from tools.arguments import Hosts, SudoArguments, Timeout, Why
from tools.batches import DEFAULT_WAIT, OptionalCommand, Wait
from tools.files.access import check_mode, check_owner
from tools.files.remote import MAX_FILE_BYTES
from tools.output.masking import has_placeholder


def _check_path(path: str) -> str:
    if any(character < " " for character in _check_text(path)):
        raise ValueError("a path cannot hold control characters")
    if has_placeholder(path):
        raise ValueError("the path holds the placeholder of a masked secret")
    return path


def _check_text(text: str) -> str:
    if "\0" in text:
        raise ValueError("text cannot hold a NUL character")
    if len(text.encode()) > MAX_FILE_BYTES:
        raise ValueError(f"a file may be at most {MAX_FILE_BYTES >> 20} MiB")
    return text


FilePath = Annotated[str, Field(min_length=1, max_length=4096), AfterValidator(_check_path)]
FileText = Annotated[str, AfterValidator(_check_text)]
Mode = Annotated[Annotated[str, AfterValidator(check_mode)] | None, Field(description="Octal")]
Owner = Annotated[Annotated[str, AfterValidator(check_owner)] | None, Field(description="user[:group]")]


class ProvenArguments(SudoArguments):
    """The commands that make a change a transaction."""

    model_config = ConfigDict(serialize_by_alias=True)

    # pydantic's models have a method of this name.
    validate_: OptionalCommand = Field(None, alias="validate")
    reload: OptionalCommand = None
    check: OptionalCommand = None
    wait: Wait = DEFAULT_WAIT
    timeout: Timeout = None

    @property
    def commands(self) -> dict[str, str]:
        given = {"validate": self.validate_, "reload": self.reload, "check": self.check}
        return {name: text for name, text in given.items() if text}


class _FileArguments(SudoArguments):
    hosts: Hosts
    path: FilePath
    why: Why


class ChangeArguments(ProvenArguments, _FileArguments):
    """What every tool that changes one file takes. The order of the bases is the reverse of the schema's."""
