"""The function that XLA calls, in LLVM IR, so that no thread needs Python's lock.

It shares the tiles among the threads of XLA's own pool, and returns a future that the last of them
completes. No thread waits for another, so any number of calls can run at once.

The first operand holds the numbers of seeds and of threads. The last result is scratch memory. It
starts with a job, which has the fields below and then the address of every operand and result.
Each thread's working memory follows.
"""

from jaxlearn.fusion.targets.ffi_header import offset, size, version

_FIELDS = ("next_tile", "started", "unfinished", "future", "api", "tiles", "memory", "stride")
_AT = {name: 8 * k for k, name in enumerate(_FIELDS)}
JOB_BYTES = 8 * len(_FIELDS)


def entry(name: str, tiles: str, job_bytes: int, thread_bytes: int) -> str:
    """The handler for one kernel, which passes it on to `runtime`."""
    return f"""
declare ptr @jaxlearn_handle(ptr, ptr, i64, i64)
define ptr @{name}(ptr %frame) {{
  %error = call ptr @jaxlearn_handle(ptr %frame, ptr {tiles}, i64 {job_bytes}, i64 {thread_bytes})
  ret ptr %error
}}"""


def _load(name: str, base: str, at: int, kind: str = "ptr") -> str:
    place = f"%{name}.at"
    return f"{place} = getelementptr i8, ptr %{base}, i64 {at}\n%{name} = load {kind}, ptr {place}"


def _store(value: str, base: str, at: int) -> str:
    place = f"%{base}.{at}"
    return f"{place} = getelementptr i8, ptr %{base}, i64 {at}\nstore {value}, ptr {place}"


def _call(function: str, **fields: str) -> str:
    """Call one of XLA's functions. Each takes one struct, and returns an error or null."""
    struct = f"{function}_Args"
    stores = [_store(value, function, offset(struct, name)) for name, value in fields.items()]
    return f"""
  %{function} = alloca [{size(struct)} x i8], align 8
  store [{size(struct)} x i8] zeroinitializer, ptr %{function}
  store i64 {size(struct)}, ptr %{function}
  {chr(10).join(stores)}
  {_load(f"{function}.code", "api", offset("Api", function))}
  %{function}.error = call ptr %{function}.code(ptr %{function})"""


def runtime() -> str:
    """The code that all kernels share."""
    args, rets = offset("CallFrame", "args"), offset("CallFrame", "rets")
    declared = offset("Metadata", "api_version")
    return f"""
define private void @copy_addresses(ptr %buffers, i64 %count, ptr %target) {{
start:
  br label %copy
copy:
  %k = phi i64 [0, %start], [%next, %copy]
  %source = getelementptr ptr, ptr %buffers, i64 %k
  %buffer = load ptr, ptr %source
  {_load("data", "buffer", offset("Buffer", "data"))}
  %slot = getelementptr ptr, ptr %target, i64 %k
  store ptr %data, ptr %slot
  %next = add i64 %k, 1
  %has_more = icmp ult i64 %next, %count
  br i1 %has_more, label %copy, label %end
end:
  ret void
}}

define private void @run_tiles(ptr %job) {{
  %started = getelementptr i8, ptr %job, i64 {_AT["started"]}
  %thread = atomicrmw add ptr %started, i64 1 monotonic
  {_load("tiles", "job", _AT["tiles"])}
  {_load("memory", "job", _AT["memory"])}
  {_load("stride", "job", _AT["stride"], "i64")}
  %skipped = mul i64 %thread, %stride
  %scratch = getelementptr i8, ptr %memory, i64 %skipped
  %addresses = getelementptr i8, ptr %job, i64 {JOB_BYTES}
  call void %tiles(ptr %addresses, ptr %scratch, ptr %job)
  ret void
}}

define private void @task(ptr %job) {{
  call void @run_tiles(ptr %job)
  {_load("api", "job", _AT["api"])}
  {_load("future", "job", _AT["future"])}
  %unfinished = getelementptr i8, ptr %job, i64 {_AT["unfinished"]}
  %before = atomicrmw sub ptr %unfinished, i64 1 acq_rel
  %is_last = icmp eq i64 %before, 1
  br i1 %is_last, label %complete, label %end
complete:
  {_call("Future_SetAvailable", future="ptr %future")}
  br label %end
end:
  ret void
}}

define private void @schedule(ptr %api, ptr %context, ptr %job) {{
  {_call("ThreadPool_Schedule", ctx="ptr %context", task="ptr @task", data="ptr %job")}
  %has_pool = icmp eq ptr %ThreadPool_Schedule.error, null
  br i1 %has_pool, label %end, label %here
here:
  {_call("Error_Destroy", error="ptr %ThreadPool_Schedule.error")}
  call void @task(ptr %job)
  br label %end
end:
  ret void
}}

define ptr @jaxlearn_handle(ptr %frame, ptr %tiles, i64 %job_bytes, i64 %thread_bytes) {{
  {_load("extension", "frame", offset("CallFrame", "extension_start"))}
  %is_extended = icmp ne ptr %extension, null
  br i1 %is_extended, label %extended, label %execute
extended:
  {_load("type", "extension", 8, "i32")}
  %wants_metadata = icmp eq i32 %type, 1
  br i1 %wants_metadata, label %answer, label %execute
answer:
  {_load("metadata", "extension", offset("Metadata_Extension", "metadata"))}
  {_store(f"i32 {version()[0]}", "metadata", declared + offset("Api_Version", "major_version"))}
  {_store(f"i32 {version()[1]}", "metadata", declared + offset("Api_Version", "minor_version"))}
  ret ptr null
execute:
  {_load("api", "frame", offset("CallFrame", "api"))}
  {_load("context", "frame", offset("CallFrame", "ctx"))}
  {_load("operands", "frame", args + offset("Args", "args"))}
  {_load("operand_count", "frame", args + offset("Args", "size"), "i64")}
  {_load("results", "frame", rets + offset("Rets", "rets"))}
  {_load("result_count", "frame", rets + offset("Rets", "size"), "i64")}
  %results_end = getelementptr ptr, ptr %results, i64 %result_count
  {_load("last_result", "results_end", -8)}
  {_load("job", "last_result", offset("Buffer", "data"))}
  {_store("i64 0", "job", _AT["next_tile"])}
  {_store("i64 0", "job", _AT["started"])}
  {_store("ptr %api", "job", _AT["api"])}
  {_store("ptr %tiles", "job", _AT["tiles"])}
  {_store("i64 %thread_bytes", "job", _AT["stride"])}
  %memory = getelementptr i8, ptr %job, i64 %job_bytes
  {_store("ptr %memory", "job", _AT["memory"])}
  %addresses = getelementptr i8, ptr %job, i64 {JOB_BYTES}
  call void @copy_addresses(ptr %operands, i64 %operand_count, ptr %addresses)
  %later_addresses = getelementptr ptr, ptr %addresses, i64 %operand_count
  call void @copy_addresses(ptr %results, i64 %result_count, ptr %later_addresses)
  %counts = load ptr, ptr %addresses
  {_load("narrow_threads", "counts", 4, "i32")}
  %threads = zext i32 %narrow_threads to i64
  %is_alone = icmp eq i64 %threads, 1
  br i1 %is_alone, label %alone, label %together
alone:
  call void @run_tiles(ptr %job)
  ret ptr null
together:
  {_call("Future_Create")}
  {_load("future", "Future_Create", offset("Future_Create_Args", "future"))}
  {_store("ptr %future", "job", _AT["future"])}
  {_store("ptr %future", "frame", offset("CallFrame", "future"))}
  {_store("i64 %threads", "job", _AT["unfinished"])}
  br label %spread
spread:
  %scheduled = phi i64 [1, %together], [%next, %spread]
  call void @schedule(ptr %api, ptr %context, ptr %job)
  %next = add i64 %scheduled, 1
  %has_more = icmp ult i64 %next, %threads
  br i1 %has_more, label %spread, label %join
join:
  call void @task(ptr %job)
  ret ptr null
}}"""
