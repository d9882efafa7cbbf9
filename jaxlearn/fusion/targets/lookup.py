"""A lookup in a table of sixteen words, which x86 does by permuting a register.

LLVM IR has no portable form of it. A kernel only declares the function, and each processor
supplies its own definition, so that a kernel's text is the same everywhere.
"""

from jaxlearn.fusion.emit.memory import LOOKUP

_FULL, _HALF = "<16 x i32>", "<8 x i32>"
_PERMUTE_HALF = "@llvm.x86.avx2.permd"


def definition(features: set[str]) -> str:
    """The function for a processor with these features. Each index is from 0 to 15."""
    if "avx512vl" in features:
        permute = "@llvm.x86.avx512.permvar.si.512"
        declared = f"declare {_FULL} {permute}({_FULL}, {_FULL})"
        lines = [f"%result = call {_FULL} {permute}({_FULL} %table, {_FULL} %index)"]
    elif "avx2" in features:
        declared, lines = f"declare {_HALF} {_PERMUTE_HALF}({_HALF}, {_HALF})", _by_halves()
    else:
        declared, lines = "", _lane_by_lane()
    wide, call = "<32 x i32>", f"call {_FULL} {LOOKUP}16({_FULL} %table, {_FULL}"
    return f"""{declared}
define private {_FULL} {LOOKUP}16({_FULL} %table, {_FULL} %index) alwaysinline {{
  {chr(10).join(lines)}
  ret {_FULL} %result
}}
define private {wide} {LOOKUP}32({_FULL} %table, {wide} %index) alwaysinline {{
  %first = shufflevector {wide} %index, {wide} poison, {_places(0, 16)}
  %second = shufflevector {wide} %index, {wide} poison, {_places(16, 16)}
  %low = {call} %first)
  %high = {call} %second)
  %result = shufflevector {_FULL} %low, {_FULL} %high, {_places(0, 32)}
  ret {wide} %result
}}"""


def _by_halves() -> list[str]:
    lines = [
        f"%{name}{k} = shufflevector {_FULL} %{name}, {_FULL} poison, {_places(8 * k, 8)}"
        for name in ("table", "index")
        for k in (0, 1)
    ]
    for k in (0, 1):
        lines += [
            f"%from{j}.{k} = call {_HALF} {_PERMUTE_HALF}({_HALF} %table{j}, {_HALF} %index{k})"
            for j in (0, 1)
        ]
        lines += [
            f"%is_high{k} = icmp sgt {_HALF} %index{k}, splat (i32 7)",
            f"%half{k} = select <8 x i1> %is_high{k}, {_HALF} %from1.{k}, {_HALF} %from0.{k}",
        ]
    return [*lines, f"%result = shufflevector {_HALF} %half0, {_HALF} %half1, {_places(0, 16)}"]


def _lane_by_lane() -> list[str]:
    names, lines = ["poison", *(f"%part{k}" for k in range(15)), "%result"], []
    for k in range(16):
        lines += [
            f"%place{k} = extractelement {_FULL} %index, i32 {k}",
            f"%word{k} = extractelement {_FULL} %table, i32 %place{k}",
            f"{names[k + 1]} = insertelement {_FULL} {names[k]}, i32 %word{k}, i32 {k}",
        ]
    return lines


def _places(start: int, count: int) -> str:
    return f"<{count} x i32> <{', '.join(f'i32 {start + k}' for k in range(count))}>"
