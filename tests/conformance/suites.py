"""The suites of the Khronos CTS, and how each is run."""

from dataclasses import dataclass

# From the cheapest to the CTS's own. `reduced` thins out the values tested, and `quick` the vector widths too.
EFFORTS = ("quick", "reduced", "full")


@dataclass(frozen=True)
class Suite:
    name: str
    # Its name after `test_`, where that is not the suite's.
    executable: str = ""
    # Arguments at every effort. `{folder}` stands for the executable's folder, and `{tests}` for the names of the
    # sub-tests, which otherwise come last.
    always: str = ""
    # Arguments below the `full` effort, and what replaces them at `quick`.
    reduced: str = ""
    quick: str | None = None
    # Regular expressions for the sub-tests that it has, and for those that only the `full` effort runs.
    only: str = ".*"
    full_only: str = ""
    # The optional feature without which the suite skips its tests, not saying why.
    feature: str = ""

    def arguments(self, effort: str) -> list[str]:
        chosen = {"quick": self.reduced if self.quick is None else self.quick, "reduced": self.reduced, "full": ""}
        return f"{self.always} {chosen[effort]}".split()


# Parts of the names of sub-tests that skip without saying why, and what those need.
SILENT_SKIPS = {
    "negative_set_command_queue_property": "OpenCL 1.0, the last version with that call",
    "with_enqueue_call": "command buffers without device-side enqueue",
    "inconsistent_device": "a second device",
    "kernel_mutable_handle_not_null": "command buffers without mutable dispatch",
    "not_support_printf": "command buffers without printf",
    "not_supported_properties": "command buffers without simultaneous use",
    "without_reqd_prop": "a queue property that command buffers require",
    "unsupported_queue_property": "a queue property that command buffers refuse",
    "record_unsupported_prop": "a queue property that command buffers refuse",
}

IMAGE_TYPES = r"[123]D(array)?"
SPIRV_BINARIES = "--spirv-binaries-path {folder}/spirv_bin"


def image_suite(name: str, executable: str = "", always: str = "", only: str = ".*", quick: str = "") -> Suite:
    """`quick` narrows the formats and samplers at that effort: one case of a 3D image is 10,000 launches."""
    return Suite(name, executable, always, "small_images", f"small_images {quick}", only=only, feature="images")


def image_streams(variant: str, always: str, quick: str) -> list[Suite]:
    """A part of the longest image suite, split so that the parts run in parallel. 1D images try every format."""
    name = f"image_streams:{variant}"
    return [
        image_suite(name, "image_streams", always, r"1Darray|[23]D(array)?", quick),
        image_suite(name, "image_streams", always, "1D"),
    ]


def pitched(executable: str, narrowed: str = "", quick: str = "CL_RG CL_UNORM_INT8") -> Suite:
    return image_suite(f"{executable}:pitches", executable, f"use_pitches {narrowed}", r"[123].*", quick)


# The longest come first, so that no core is left idle at the end of a run.
SUITES = [
    *image_streams("linear", "read float CL_FILTER_LINEAR NORMALIZED", "CL_RGBA CL_UNORM_INT8"),
    *image_streams("linear_unnormalized", "read float CL_FILTER_LINEAR UNNORMALIZED", "CL_R CL_FLOAT"),
    *image_streams("nearest", "read float CL_FILTER_NEAREST NORMALIZED", "CL_sRGBA"),
    *image_streams("nearest_unnormalized", "read float CL_FILTER_NEAREST UNNORMALIZED", "CL_BGRA CL_UNORM_INT8"),
    *image_streams("int", "read int", "CL_RG CL_SIGNED_INT16 CL_ADDRESS_CLAMP UNNORMALIZED"),
    *image_streams("uint", "read uint", "CL_A CL_UNSIGNED_INT8 CL_ADDRESS_REPEAT"),
    *image_streams("write", "write", "CL_RGBA"),
    *image_streams("inline_samplers", "read local_samplers CL_RGBA CL_UNORM_INT8", "CL_ADDRESS_MIRRORED_REPEAT"),
    # The precision of a texture unit's bilinear filter differs from format to format.
    image_suite("image_streams:bilinear", "image_streams", "read CL_FILTER_LINEAR UNNORMALIZED CL_ADDRESS_CLAMP", "2D"),
    pitched("image_streams", "CL_FILTER_NEAREST CL_RGBA CL_UNORM_INT8", "CL_ADDRESS_CLAMP UNNORMALIZED"),
    image_suite("image_streams", only=rf"(?!{IMAGE_TYPES}$).*"),
    # Under `-w`, the long forms of these two suites' quick tests claim to pass without running.
    Suite("thread_dimensions", reduced="-w", full_only="full_.*"),
    Suite("integer_ops", reduced="-w -m", full_only="u?(char|short|int|long)_(math|logic|shift|compare)"),
    Suite("subgroups", feature="sub-groups"),
    # It builds a kernel for each type, order, scope and kind of variable, and reads its own options from the end.
    Suite(
        "c11_atomics",
        reduced="{tests} -internalIterations 100",
        quick="{tests} -internalIterations 100 -noGlobalVariables -noGenericAddressSpace",
    ),
    # With one thread, the `quick` factor is the largest whose inputs still span all exponents of float and double.
    Suite("math_brute_force", "bruteforce", reduced="-w", quick="-w -m -[1024]"),
    # That factor leaves 16 halves. This one leaves 256, with denormals, infinities and NaNs.
    Suite(
        "math_brute_force:half",
        "bruteforce",
        "-f -d -r",
        "-w",
        "-w -m -[64] -1",
        only="(?!half_|math_edge_cases|.*_cr$).*",
    ),
    Suite("half", reduced="-w -m", quick="-w -m -[2048]"),
    Suite("allocations:single", "allocations", "single", "5%"),
    Suite("allocations:multiple", "allocations", "multiple", "2%"),
    image_suite("cl_copy_images", quick="CL_RGBA CL_UNORM_INT16"),
    image_suite("cl_fill_images", only="1D|2D"),
    image_suite("cl_fill_images", only="(?![12]D$).*", quick="CL_HALF_FLOAT CL_R"),
    image_suite("cl_get_info", quick="CL_SNORM_INT16"),
    image_suite("cl_read_write_images", quick="CL_FLOAT"),
    image_suite("kernel_image_methods", quick="CL_UNORM_INT16"),
    image_suite("samplerless_reads", only="1D|1Dbuffer"),
    image_suite("samplerless_reads", only="(?!1D$|1Dbuffer$).*", quick="CL_UNORM_INT16"),
    image_suite("samplerless_reads:read_write", "samplerless_reads", "read_write", quick="CL_RG"),
    pitched("cl_copy_images"),
    pitched("cl_fill_images"),
    pitched("cl_read_write_images"),
    pitched("samplerless_reads", "CL_RGBA", "CL_UNORM_INT8"),
    Suite("relationals"),
    Suite("select", reduced="-w"),
    Suite("vectors", reduced="-w"),
    Suite("basic"),
    Suite("conversions", reduced="-w -m -[256]"),
    Suite("api"),
    Suite("atomics"),
    Suite("buffers"),
    Suite("commonfns"),
    Suite("compiler", always=SPIRV_BINARIES),
    Suite("computeinfo"),
    Suite("contractions"),
    Suite("device_execution"),
    Suite("device_partition", feature="sub-devices"),
    Suite("device_timer", feature="device and host timers"),
    Suite("events"),
    Suite("generic_address_space", feature="the generic address space"),
    Suite("geometrics"),
    Suite("mem_host_flags"),
    Suite("multiple_device_context", "multiples"),
    # It takes its first argument for its own name, and without a second runs every sub-test.
    Suite("non_uniform_work_group", always="test", feature="non-uniform work-groups"),
    Suite("pipes", feature="cl_khr_subgroups"),
    Suite("printf"),
    Suite("profiling"),
    Suite("spirv_new", always=SPIRV_BINARIES),
    Suite("SVM", "svm", feature="shared virtual memory"),
    Suite("workgroups", feature="work-group collective functions"),
    Suite("cl_ext_buffer_device_address"),
    Suite("cl_ext_cxx_for_opencl"),
    Suite("cl_khr_command_buffer"),
    Suite("cl_khr_mutable_dispatch"),
    Suite("cl_khr_external_memory_dma_buf"),
    Suite("cl_khr_external_semaphore"),
    Suite("cl_khr_kernel_clock"),
    Suite("cl_khr_semaphore"),
    Suite("vulkan"),
]

INTEGERS = ("uchar", "char", "ushort", "short", "uint", "int", "ulong", "long")
FLOATS = ("half", "float", "double")
VECTOR_WIDTHS = ("-1", "-2", "-3", "-4", "-8", "-16")


def conversion_groups() -> list[list[str]]:
    """The cases of the conversions suite, which does not list them: a group for each built-in function."""
    functions = [
        destination + saturation + rounding
        for destination in INTEGERS + FLOATS
        for saturation in (("", "_sat") if destination in INTEGERS else ("",))
        for rounding in ("", "_rte", "_rtp", "_rtn", "_rtz")
    ]
    return [[f"{function}_{source}" for source in INTEGERS + FLOATS] for function in functions]
