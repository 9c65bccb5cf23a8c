//! The command lines of clang and llvm-spirv, and the text that goes before the source.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

use super::tools::Installation;
use crate::abi::Machine;
use crate::front::options::{Macro, Options, Standard};

/// LLVM's optimiser stays off, because llvm-spirv cannot translate all that it produces. `-O2` only makes clang emit
/// what an optimising build would: loop hints, and no `optnone`.
const CLANG: &str = "-cc1 -triple spir64 -O2 -disable-llvm-passes -disable-lifetime-markers \
    -relaxed-aliasing -ffp-contract=on -fno-threadsafe-statics -finclude-default-header -fdeclare-opencl-builtins \
    -cl-kernel-arg-info -discard-value-names -disable-free -disable-llvm-verifier -ferror-limit 20 \
    -nostdsysteminc -H -sys-header-deps -U__SPIR__ -U__IMAGE_SUPPORT__ -I. -o - -";

const LLVM_SPIRV: &str = "--spirv-mem2reg --preserve-ocl-kernel-arg-type-metadata-through-string \
    --spirv-ext=+SPV_KHR_bit_instructions,+SPV_KHR_integer_dot_product,+SPV_KHR_linkonce_odr,\
    +SPV_KHR_subgroup_rotate,+SPV_EXT_shader_atomic_float_add,+SPV_EXT_shader_atomic_float_min_max,\
    +SPV_KHR_uniform_group_instructions,+SPV_INTEL_arbitrary_precision_integers,+SPV_INTEL_subgroups -o - -";

/// The features that belong to an extension, and so exist in every version of the language.
const EXTENSION_FEATURES: [&str; 3] =
    ["__opencl_c_ext_", "__opencl_c_integer_dot_product_", "__opencl_c_kernel_clock_"];

/// Its functions work wherever there are sub-groups, but a source that finds its macro would assume Intel's hardware.
const UNLISTED: &str = "cl_intel_subgroups";

fn extensions(target: &Machine) -> impl Iterator<Item = &str> {
    let unlisted = (!target.sub_group_sizes.is_empty()).then_some(UNLISTED);
    target.language.extensions.iter().map(String::as_str).chain(unlisted)
}

/// Lacks only the option that chooses the form of the output.
pub fn clang(program: &Path, installation: &Installation, options: &Options, target: &Machine) -> Command {
    let mut command = Command::new(program);
    command.args(CLANG.split_whitespace()).arg("-internal-isystem").arg(&installation.include_folder);
    if installation.version == 15 {
        command.arg("-no-opaque-pointers");
    }
    command.arg(format!("-cl-std={}", standard_name(options.standard)));
    if options.standard < Standard::Cxx1_0 {
        // Under C99's rules an `inline` function would have no definition, as nothing inlines it before we do.
        command.args(["-x", "cl", "-fgnu89-inline"]);
    } else {
        // llvm-spirv cannot translate the registering of a destructor, which passes a pointer to a function.
        command.args(["-x", "clcpp", "-fno-c++-static-destructors"]);
    }
    if options.single_precision_constants {
        command.arg("-cl-single-precision-constant");
    }
    let features = target.language.features.iter().map(String::as_str);
    let enabled: String = extensions(target).chain(features).map(|name| format!(",+{name}")).collect();
    command.arg(format!("-cl-ext=-all{enabled}"));
    command.args(predefined_macros(options, target).iter().map(|definition| format!("-D{definition}")));

    // A value is always joined to its option, so that clang can take it neither for an option nor for `@file`.
    command.args(options.macros.iter().map(|change| match change {
        Macro::Define(definition) => joined("-D", definition),
        Macro::Undefine(name) => joined("-U", name),
    }));
    command.args(options.include_folders.iter().map(|folder| joined("-I", folder.as_ref())));
    command.args(&options.warnings);
    command
}

/// Turns LLVM's text into its bitcode, unchanged.
pub fn assembler(clang: &Path) -> Command {
    let mut command = Command::new(clang);
    command.args("-cc1 -triple spir64 -emit-llvm-bc -disable-llvm-passes -x ir -o - -".split_whitespace());
    command
}

pub fn llvm_spirv(program: &Path) -> Command {
    let mut command = Command::new(program);
    command.args(LLVM_SPIRV.split_whitespace());
    command
}

/// What must come after clang's own header.
pub fn prelude(options: &Options, target: &Machine) -> String {
    let mut text = String::from("# 1 \"<prelude>\" 3\n");
    for name in extensions(target) {
        // Makes clang accept the pragma that enables an extension which it does not know.
        text += &format!("#pragma OPENCL EXTENSION {name} : begin\n#pragma OPENCL EXTENSION {name} : end\n");
    }
    text += include_str!("prelude.h");
    text += &format!("#undef {UNLISTED}\n");
    if options.standard == Standard::C3_1 {
        text += "#undef __OPENCL_C_VERSION__\n#define __OPENCL_C_VERSION__ 310\n";
    }
    // Flag 3 above marked the prelude as a system header, which gives no warnings; this marker ends that.
    text + "# 1 \"<prelude>\"\n"
}

fn standard_name(standard: Standard) -> &'static str {
    match standard {
        Standard::C1_0 => "CL1.0",
        Standard::C1_1 => "CL1.1",
        Standard::C1_2 => "CL1.2",
        Standard::C2_0 => "CL2.0",
        // The two differ only in which features are mandatory, and most versions of clang lack 3.1.
        Standard::C3_0 | Standard::C3_1 => "CL3.0",
        Standard::Cxx1_0 => "CLC++1.0",
        Standard::Cxx2021 => "CLC++2021",
    }
}

/// clang defines the macros of only some extensions and features itself; repeating those does no harm.
fn predefined_macros(options: &Options, target: &Machine) -> Vec<String> {
    let language = &target.language;
    let has_optional_features = matches!(options.standard, Standard::C3_0 | Standard::C3_1 | Standard::Cxx2021);
    let features = (language.features.iter())
        .filter(|name| has_optional_features || EXTENSION_FEATURES.iter().any(|prefix| name.starts_with(prefix)));
    let conditional = [
        ("__IMAGE_SUPPORT__", language.features.iter().any(|name| name == "__opencl_c_images")),
        ("__FAST_RELAXED_MATH__", options.fast_relaxed_math),
        ("FP_FAST_FMA_HALF", target.half.is_some_and(|half| half.fused_fma)),
        ("FP_FAST_FMAF", target.single.fused_fma),
        ("FP_FAST_FMA", target.double.is_some_and(|double| double.fused_fma)),
    ];
    let mut macros = vec![format!("__OPENCL_VERSION__={}", language.version), "CL_VERSION_3_1=310".into()];
    macros.extend(extensions(target).map(String::from).chain(features.cloned()));
    macros.extend(conditional.iter().filter(|(_, defined)| *defined).map(|(name, _)| name.to_string()));
    macros
}

fn joined(option: &str, value: &OsStr) -> OsString {
    OsString::from_iter([option.as_ref(), value])
}
