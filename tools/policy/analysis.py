"""Follows a command line through its lists, substitutions and wrappers, and says what it would do."""

import re
from dataclasses import replace
from functools import lru_cache

from tools.policy import files, streams
from tools.policy.effects.meaning import effect_of
from tools.policy.invocation import LOOPBACK, Invocation, examine
from tools.policy.lexer import Part, RawWord, Simple
from tools.policy.parsed import Analysis, ParsedCommand, brief
from tools.policy.streams import Stream
from tools.policy.syntax import MAX_LENGTH, Block, Doubt, Loop, Piped, Redirected, parse
from tools.policy.variables import Variables, is_harmless, is_plain_variable
from tools.policy.words import UNKNOWN, Word, expand
from tools.step import Effect

MAX_WRAPPERS = 12
MAX_FOLDERS = 16
MAX_WORK = 8 * MAX_LENGTH
"""Characters of arguments, counted again for each value of a loop, each wrapper and each folder."""

_SINKS = ("/dev/null", "/dev/stdout", "/dev/stderr")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=", re.ASCII)
_FORK_BOMB = re.compile(r"(?<![^\s;])([\w:]{1,30}) ?\(\) ?\{ ?\1 ?\| ?\1 ?&")
_PORT = re.compile(r"/dev/tcp/([\w.:-]+)/\d+", re.ASCII)


class _TooMuch(Exception):
    pass


@lru_cache(maxsize=512)
def analyse(line: str) -> Analysis:
    """What the line would do. The result is shared: do not change it."""
    variables = Variables()
    result = _Walk(line, variables).result
    # A variable that is set again, perhaps later in a loop, may not be followed after all.
    return _Walk(line, variables.for_second_pass()).result if variables.reassigned else result


class _Walk:
    """One pass over a line, in the order in which the shell would run it."""

    def __init__(self, line: str, variables: Variables) -> None:
        self.result = Analysis()
        self._variables = variables
        self._wrappers: tuple[ParsedCommand, ...] = ()
        self._place = ""
        """Where the present command runs, if not on the step's host."""
        self._opened: list[Word] = []
        self._folders = {"": False}
        """Each folder that the line may be in at some point, and whether it is a glob."""
        self._work = 0
        try:
            self._block(parse(line), streams.OWN)
            self._check_opened()
        except _TooMuch:
            self._unresolved("it expands to more than getssh will follow")
        for name in variables.miscounted:
            self._unresolved(f"{name} is counted with, and may not be a number")
        if _FORK_BOMB.search(line, 0, MAX_LENGTH):
            self._add(Effect("starts a fork bomb", "destructive"))

    def _add(self, effect: Effect) -> None:
        self.result.add(replace(effect, words=f"{self._place}: {effect.words}") if self._place else effect)

    def _unresolved(self, reason: str) -> None:
        self.result.unresolved = self.result.unresolved or brief(reason)
        self._unruly(f"cannot tell what it runs: {reason}")

    def _unruly(self, reason: str) -> None:
        self.result.beyond_rules = True
        self._add(Effect(reason, "unproven"))

    def _spend(self, work: int) -> None:
        self._work += work
        if self._work > MAX_WORK or len(self._wrappers) > MAX_WRAPPERS or len(self._folders) > MAX_FOLDERS:
            raise _TooMuch

    def _block(self, block: Block, given: Stream) -> Stream:
        """Returns its output, which is known only of one pipeline."""
        outer = len(self._variables.values)
        given = given if len(block) == 1 and isinstance(block[0], Simple) else given.shared()
        output, crontab = Stream(), None
        for statement in block:
            earlier, output = output, Stream()
            match statement:
                case Doubt(reason):
                    self._unresolved(reason)
                case Loop():
                    self._loop(statement, given)
                case Simple():
                    output = self._simple(statement, given)
                case Piped(body):
                    output = self._block(body, replace(earlier, is_piped=True))
                case Redirected(redirections, body):
                    self._block(body, self._redirections(redirections, given).shared())
                case _:
                    output = Stream(crontab=self._block(statement, given).crontab)
            crontab = output.crontab if crontab is None else crontab
        self._variables.keep(outer)
        return output if all(isinstance(each, Piped) for each in block[1:]) else Stream(crontab=crontab)

    def _loop(self, loop: Loop, given: Stream) -> None:
        values = dict.fromkeys(word for variant in self._expand(loop.values, given) for word in variant)
        outer = len(self._variables.values)
        if loop.variable:
            self._assign(loop.variable, [replace(word, text=UNKNOWN) if word.splits else word for word in values])
        self._block(loop.body, given)
        self._variables.keep(outer)

    def _assign(self, name: str, values: list[Word] | None, *, surely: bool = True) -> None:
        if not is_plain_variable(name):
            self._unruly(f"setting {name} can change what other commands do")
        self._variables.assign(name, values, surely=surely)

    def _export(self, assignment: Word) -> None:
        name = assignment.text.partition("=")[0]
        self._variables.assign(name, None)
        if not is_harmless(assignment):
            self._unruly(f"setting {Word(name)} can change what a command does")

    def _expand(self, words: list[RawWord], given: Stream) -> list[list[Word]]:
        outputs = {}
        for part in (part for word in words for part in word):
            if not all(map(self._variables.is_number, part.counts)):
                self._unresolved(f"the arithmetic {part.text[:40]!r} could run anything")
            if part.script is not None:
                output = self._block(part.script, given.shared())
                outputs[part.text] = [Word("/dev/fd/63")] if part.text[0] in "<>" else list(output.examples)
        variants = expand(words, lambda part: outputs.get(part.text) or self._variables.get(part.variable))
        self._spend(sum(len(word.text) + 1 for variant in variants for word in variant))
        return variants

    def _simple(self, simple: Simple, given: Stream) -> Stream:
        outer, given = given, self._redirections(simple, given)
        targets = [target for _, target in simple.redirects]
        if any(part.script is not None for word in simple.words + targets for part in word):
            given = given.shared()
        count = next((i for i, word in enumerate(simple.words) if not _is_assignment(word)), len(simple.words))
        for word in simple.words[:count]:
            values = [each[0] for each in self._expand([tuple(replace(part, quoted=True) for part in word)], outer)]
            name = word[0].text.partition("=")[0]
            if name == "IFS" and simple.words[count : count + 1] == [(Part("read"),)]:
                continue
            if count < len(simple.words):
                for value in values:
                    self._export(value)
            else:
                texts = [replace(value, text=value.text.partition("=")[2]) for value in values]
                self._assign(name, None if name.endswith("+") else texts, surely=simple.sets_variables)
        variants = [variant for variant in self._expand(simple.words[count:], outer) if variant]
        outputs = [self._command(each, given, is_cut_short=len(each) < len(variants[0])) for each in variants]
        is_clean = all("<" in operator or _discards_errors(operator, target) for operator, target in simple.redirects)
        return outputs[0] if is_clean and len(set(outputs)) == 1 else Stream()

    def _redirections(self, simple: Simple, given: Stream) -> Stream:
        """Returns the standard input that they leave."""
        outer = given
        says_nothing = simple.words in ([], [(Part(":"),)], [(Part("true"),)], [(Part("echo"),)])
        for operator, target in simple.redirects:
            paths = [path for variant in self._expand([target], outer) for path in variant]
            for path in paths:
                if says_nothing and operator in "<>" and path.exact and (port := _PORT.fullmatch(path.text)):
                    contacts = () if re.fullmatch(LOOPBACK, port[1]) else (port[1],)
                    self.result.commands.append(ParsedCommand((path,), True, False, self._wrappers, contacts))
                elif not operator.endswith("<<<"):
                    self._redirect(operator, path)
            if operator in ("<<<", "0<<<"):
                given = streams.of_text(paths[0]) if len(paths) == 1 else Stream(text=" ".join(p.text for p in paths))
            elif operator in ("<", "0<"):
                given = streams.NOTHING if paths == [Word("/dev/null")] else Stream()
        return given

    def _redirect(self, operator: str, target: Word) -> None:
        if re.match(r"/dev/(?:tcp|udp)/", target.text):
            self._unruly(f"opens a connection through {target}")
        elif operator in ("<", "0<"):
            self._opened.append(target)
        elif operator in (">&", "1>&", "2>&") and target.text in ("1", "2", "-"):
            return
        elif "<" in operator:
            self._unruly(f"`{operator}` opens a descriptor that could be written to")
        elif target.text not in _SINKS:
            self.result.written.append(files.normalise(str(target)))
            self.result.beyond_rules = True
            self._describe([Word(">>" if ">>" in operator else ">"), Word("--"), target], f"writes to {target}")

    def _describe(self, words: list[Word], doubt: str) -> None:
        self._spend(sum(len(word.text) + 10 for word in words) * (len(self._folders) - 1))
        if effect := effect_of(words, tuple(self._folders)):
            self._add(effect)
        elif doubt:
            self._add(Effect(doubt, "unproven"))

    def _command(self, words: list[Word], given: Stream, *, is_cut_short: bool = False) -> Stream:
        """`is_cut_short`: it is the same command as one before it, but for an expansion that came to nothing."""
        first = words[0]
        self._spend(len(given.text or ""))
        self._spend(20 + (sum(len(word.text) + 1 for word in words) if self._wrappers else 0))
        program, arguments = files.program_of(words)
        if not first.exact or first.sampled:
            self._unresolved(f"the program's name is `{first}`")
        invocation = examine(program, arguments, given, self._spend)
        is_system = files.is_system_program(first.text)
        if not is_system and not files.is_init_script(first.text):
            invocation.doubt = f"runs {first}, which is not a known program in a system folder"
        command = ParsedCommand(
            (Word(program) if is_system else first, *words[1:]),
            is_read=not invocation.doubt,
            is_transparent=invocation.is_transparent and is_system,
            wrappers=self._wrappers,
            contacts=tuple(invocation.contacted),
            folders=tuple(self._folders),
            requests=(*invocation.requests, *filter(None, [given.text])),
            has_own_input=given.is_own,
        )
        self.result.commands.append(command)
        for effect in invocation.effects:
            self._add(effect)
        is_worded = any(effect.kind != "unproven" for effect in invocation.effects)
        if invocation.doubt and not is_worded and not (is_cut_short and self.result.effects):
            is_explained = is_system and (invocation.effects or invocation.doubt == invocation.unresolved)
            self._describe(words, "" if is_explained else invocation.doubt)
        self._note(invocation)
        place = self._place
        self._wrappers, self._place = (*self._wrappers, command), invocation.place or place
        outputs = self._run_inner(invocation)
        self._wrappers, self._place = command.wrappers, place
        if command.is_transparent and len(outputs) == 1:
            return outputs[0]
        return streams.output_of(list(command.words), given, invocation.lists if command.is_read else [])

    def _note(self, invocation: Invocation) -> None:
        self._opened += invocation.opens
        for name in invocation.sets:
            self._assign(name, None)
        for assignment in invocation.exports:
            self._export(assignment)
        for folder in invocation.enters:
            self._folders |= {files.within(f, folder.text): glob or folder.glob for f, glob in self._folders.items()}
            self._spend(0)

    def _run_inner(self, invocation: Invocation) -> list[Stream]:
        given, scripts = invocation.input, invocation.scripts
        outputs = [self._command(words, given) for words in invocation.commands]
        if invocation.unresolved:
            self._unresolved(invocation.unresolved)
            if given.text:  # a shell may be reading it
                scripts, given = [*scripts, Word(given.text)], Stream()
        for script in scripts:
            if not script.exact:
                self._unresolved(f"the script given to `{invocation.name}` is put together as it runs")
            outer, self._variables.values = self._variables.values, {}
            self._block(parse(script.text.replace(UNKNOWN, "${unknown}")), given)
            self._variables.values = outer
        return outputs

    def _check_opened(self) -> None:
        for word in dict.fromkeys(self._opened):
            for folder, is_glob in self._folders.items():
                path = replace(word, text=files.within(folder, word.text), glob=word.glob or is_glob)
                self._spend(10 * len(path.text) + 100)
                if effect := files.effect_of_reading(path):
                    self.result.opens_secret = True
                    self._add(effect)
                    break


def _is_assignment(word: RawWord) -> bool:
    return not word[0].quoted and not word[0].expands and _ASSIGNMENT.match(word[0].text) is not None


def _discards_errors(operator: str, target: RawWord) -> bool:
    return operator == "2>" and target == (Part("/dev/null"),)
