//! clang's command line, and the text that goes before the source.

use std::ffi::OsString;
use std::process::Command;

use super::Clang;
use super::Source;
use crate::Result;
use crate::abi::Machine;
use crate::front::options::{Macro, Options, Standard};

/// Line tables let a refusal say where its cause is. `-H` lists the included files, for the cache.
const FLAGS: &str = "-ffp-contract=on -fno-threadsafe-statics -mlong-double-64 -cl-kernel-arg-info -ferror-limit 20 \
    -debug-info-kind=line-tables-only -fdebug-compilation-dir=. -H -sys-header-deps -fshow-skipped-includes \
    -U__SPIR__ -U__IMAGE_SUPPORT__ -I. -";

/// The ways around clang's faults that are too costly to take for every source.
#[derive(Clone, Copy, Default)]
pub struct Variant {
    /// Declares the built-ins by reading all of `opencl-c.h`.
    pub full_header: bool,
    /// From version 18 on, clang emits no code for a function that is both `inline` and `noinline`.
    pub without_noinline: bool,
    /// Makes `asm` a keyword, which in standard OpenCL C it is not.
    pub gnu_keywords: bool,
}

/// The features that belong to an extension, and so exist in every version of the language.
const EXTENSION_FEATURES: [&str; 3] =
    ["__opencl_c_ext_", "__opencl_c_integer_dot_product_", "__opencl_c_kernel_clock_"];

/// Its functions work wherever there are sub-groups, but a source that finds its macro would assume Intel's hardware.
const UNLISTED: &str = "cl_intel_subgroups";

fn extensions(target: &Machine) -> impl Iterator<Item = &str> {
    let unlisted = (!target.sub_group_sizes.is_empty()).then_some(UNLISTED);
    target.language.extensions.iter().map(String::as_str).chain(unlisted)
}

pub fn command(clang: &Clang, options: &Options, target: &Machine, variant: Variant) -> Result<Command> {
    let (mut command, version) = clang.command()?;
    command.args(FLAGS.split_whitespace()).args((!variant.full_header).then_some("-fdeclare-opencl-builtins"));
    command.args(variant.gnu_keywords.then_some("-fgnu-keywords"));
    command.args(variant.without_noinline.then_some(["-Dnoinline=", "-D__noinline__="]).into_iter().flatten());
    command.arg(format!("-cl-std={}", standard_name(options.standard)));
    if options.standard < Standard::Cxx1_0 {
        command.args(["-x", "cl"]);
    } else {
        // Nothing would run them.
        let no_destructors = if version < 20 { "-fno-c++-static-destructors" } else { "-fc++-static-destructors=none" };
        command.args(["-x", "clcpp", no_destructors]);
    }
    if !options.warnings.iter().any(|warning| warning == "-Werror") {
        // These were once only warnings, and kernels pass `float4 *` for `float *`.
        command.args(["-Wno-error=incompatible-pointer-types", "-Wno-error=int-conversion"]);
    }
    if options.single_precision_constants {
        command.arg("-cl-single-precision-constant");
    }
    let features = target.language.features.iter().map(String::as_str);
    let enabled: String = extensions(target).chain(features).map(|name| format!(",+{name}")).collect();
    command.arg(format!("-cl-ext=-all{enabled}"));
    command.args(predefined_macros(options, target).iter().map(|definition| format!("-D{definition}")));

    // A value is always joined to its option, so that clang can take it neither for an option nor for `@file`.
    command.args(options.include_folders.iter().map(|folder| OsString::from_iter(["-I".as_ref(), folder.as_os_str()])));
    command.args(&options.warnings);
    Ok(command)
}

/// What must come after clang's own header. The macros of the options are here, as no argument of a process may
/// be longer than 128 KiB.
pub fn prelude(source: &Source, options: &Options, target: &Machine) -> Vec<u8> {
    // Flag 3 marks a system header, which gives no warnings.
    let mut text = String::from("# 1 \"<prelude>\" 3\n");
    for name in extensions(target) {
        // Makes clang accept the pragma that enables an extension which it does not know.
        text += &format!("#pragma OPENCL EXTENSION {name} : begin\n#pragma OPENCL EXTENSION {name} : end\n");
    }
    text += include_str!("prelude.h");
    text += include_str!("cooperative_matrix.h");
    let lists = |name| target.language.extensions.iter().any(|listed| listed == name);
    // These take a third as long to read as a small kernel takes to compile.
    let may_call = |text| ["amd", "include"].iter().any(|word| memchr::memmem::find(text, word.as_bytes()).is_some());
    if lists("cl_amd_media_ops") && source.texts(options).any(may_call) {
        text += include_str!("amd_media.h");
    }
    if !lists(UNLISTED) {
        text += &format!("#undef {UNLISTED}\n");
    }
    if options.standard == Standard::C3_1 {
        text += "#undef __OPENCL_C_VERSION__\n#define __OPENCL_C_VERSION__ 310\n";
    }
    text += "# 1 \"<options>\" 3\n";
    [text.into_bytes(), options.macros.iter().flat_map(directive).collect(), b"# 1 \"<prelude>\"\n".into()].concat()
}

/// As on clang's command line, a definition ends with its line.
fn directive(change: &Macro) -> Vec<u8> {
    let line = change.text().split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
    let mut parts = line.splitn(2, |&byte| byte == b'=');
    let (name, definition) = (parts.next().unwrap_or_default(), parts.next().unwrap_or(b"1"));
    // The empty line keeps a closing backslash from taking in the next directive.
    match change {
        Macro::Define(_) => [b"#define ", name, b" ", definition, b"\n\n"].concat(),
        Macro::Undefine(_) => [b"#undef ", name, b"\n\n"].concat(),
    }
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
    macros.extend(target.matrix_units.products.iter().map(|product| product.feature()));
    macros.extend(conditional.iter().filter(|(_, defined)| *defined).map(|(name, _)| name.to_string()));
    macros
}
