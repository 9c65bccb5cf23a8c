//! The options of `clBuildProgram`, `clCompileProgram` and `clLinkProgram`.

mod words;

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use crate::abi::MathMode;

/// Options that change no result. The specification itself once spelled one of them with `zeroes`.
const HINTS: &str = "-g0 -cl-opt-disable -cl-strict-aliasing -cl-no-signed-zeros -cl-no-signed-zeroes \
    -cl-no-subgroup-ifp -O -O0 -O1 -O2 -O3 -O4 -O5 -Os";

/// How the tuning options of NVIDIA's, Intel's, AMD's and Qualcomm's drivers start. Applications pass them on seeing
/// whose GPU it is.
const MAKERS_PREFIXES: [&str; 8] =
    ["-cl-nv-", "-nv-", "-cl-intel-", "-ze-", "-cl-amd-", "-fbin-", "-fno-bin-", "-qcom-"];

/// Which call the options were given to. Building and compiling take the same ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Compile,
    Link,
}

/// A value of `-cl-std`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standard {
    C1_0,
    C1_1,
    #[default]
    C1_2,
    C2_0,
    C3_0,
    C3_1,
    Cxx1_0,
    Cxx2021,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Macro {
    /// `name` or `name=definition`.
    Define(OsString),
    Undefine(OsString),
}

impl Macro {
    pub fn text(&self) -> &[u8] {
        let (Self::Define(text) | Self::Undefine(text)) = self;
        text.as_encoded_bytes()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub standard: Standard,
    pub macros: Vec<Macro>,
    pub include_folders: Vec<PathBuf>,
    /// `-w`, `-Werror` and the other `-W` options, in order.
    pub warnings: Vec<String>,
    pub math: MathMode,
    /// `-cl-fast-relaxed-math` itself, which defines a macro.
    pub fast_relaxed_math: bool,
    pub single_precision_constants: bool,
    /// `-cl-uniform-work-group-size`.
    pub uniform_work_groups: bool,
    pub argument_info: bool,
    /// `-g` and its kin: the module says from which file and line each instruction came.
    pub line_numbers: bool,
    /// The options of other makers' drivers.
    pub ignored: Vec<String>,
    pub create_library: bool,
    pub enable_link_options: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidOptions {
    #[error("the options end inside a quotation")]
    Quoting,
    #[error("unknown option '{0}'")]
    Unknown(String),
    #[error("option '{0}' needs a value")]
    MissingValue(String),
    #[error("unknown language in '{0}': choose CL1.1, CL1.2, CL2.0, CL3.0, CL3.1, CLC++ or CLC++2021")]
    UnknownStandard(String),
    #[error("unknown language in '-x {0}': choose cl or clc++")]
    UnknownLanguage(String),
    #[error("option '{0}' is only for linking")]
    OnlyForLinking(String),
    #[error("option '-enable-link-options' needs '-create-library'")]
    LinkOptionsWithoutLibrary,
}

impl Standard {
    fn parse(name: &str) -> Option<Self> {
        Some(match name.to_ascii_uppercase().as_str() {
            "CL1.0" => Self::C1_0,
            "CL1.1" => Self::C1_1,
            "CL1.2" => Self::C1_2,
            "CL2.0" => Self::C2_0,
            "CL3.0" => Self::C3_0,
            "CL3.1" => Self::C3_1,
            "CLC++" | "CLC++1.0" => Self::Cxx1_0,
            "CLC++2021" => Self::Cxx2021,
            _ => return None,
        })
    }
}

impl Options {
    /// `text` need not be UTF-8, as paths are not. Linking takes the options of compiling too, since applications
    /// give both calls the same ones.
    pub fn parse(text: &[u8], stage: Stage) -> Result<Self, InvalidOptions> {
        let mut words = words::split(text).ok_or(InvalidOptions::Quoting)?.into_iter();
        let (mut options, mut is_cxx) = (Self::default(), false);
        while let Some(word) = words.next() {
            let name = String::from_utf8_lossy(&word).into_owned();
            match word.as_slice() {
                [] => {}
                [b'-', letter @ (b'D' | b'U' | b'I' | b'x'), joined @ ..] => {
                    let value = if joined.is_empty() { words.next() } else { Some(joined.to_vec()) };
                    let value = value.filter(|value| *letter == b'I' || !value.is_empty());
                    let value = OsString::from_vec(value.ok_or(InvalidOptions::MissingValue(name))?);
                    match letter {
                        b'D' => options.macros.push(Macro::Define(value)),
                        b'U' => options.macros.push(Macro::Undefine(value)),
                        b'I' => options.include_folders.extend((!value.is_empty()).then(|| value.into())),
                        _ if value == "cl" || value == "clc++" || value == "clcpp" => is_cxx = value != "cl",
                        _ => return Err(InvalidOptions::UnknownLanguage(value.display().to_string())),
                    }
                }
                _ => options.set_flag(name, stage)?,
            }
        }
        if is_cxx && options.standard < Standard::Cxx1_0 {
            options.standard = if options.standard < Standard::C3_0 { Standard::Cxx1_0 } else { Standard::Cxx2021 };
        }
        if options.enable_link_options && !options.create_library {
            return Err(InvalidOptions::LinkOptionsWithoutLibrary);
        }
        Ok(options)
    }

    /// Whether the kernels of a source built with these options need the local size to divide the global size.
    pub fn source_has_uniform_work_groups(&self) -> bool {
        self.uniform_work_groups || self.standard < Standard::C2_0
    }

    /// The start of the build log.
    pub fn notes(&self) -> String {
        self.ignored
            .iter()
            .flat_map(|option| ["note: option '", option, "' is for another driver, and is ignored\n"])
            .collect()
    }

    fn set_flag(&mut self, flag: String, stage: Stage) -> Result<(), InvalidOptions> {
        if let Some(name) = flag.strip_prefix("-cl-std=") {
            self.standard = Standard::parse(name).ok_or(InvalidOptions::UnknownStandard(flag))?;
            return Ok(());
        }
        match flag.as_str() {
            "-create-library" | "-enable-link-options" if stage == Stage::Compile => {
                return Err(InvalidOptions::OnlyForLinking(flag));
            }
            "-create-library" => self.create_library = true,
            "-enable-link-options" => self.enable_link_options = true,
            "-cl-single-precision-constant" => self.single_precision_constants = true,
            "-cl-uniform-work-group-size" => self.uniform_work_groups = true,
            "-cl-kernel-arg-info" => self.argument_info = true,
            "-g" | "-g1" | "-g2" | "-g3" | "-gline-tables-only" => self.line_numbers = true,
            "-cl-denorms-are-zero" => self.math.flush_denormals = true,
            "-cl-fp32-correctly-rounded-divide-sqrt" => self.math.rounded_divide_sqrt = true,
            "-cl-mad-enable" => self.math.contract = true,
            "-cl-finite-math-only" => self.math.finite_only = true,
            "-cl-unsafe-math-optimizations" => self.allow_unsafe_math(),
            "-cl-fast-relaxed-math" => {
                self.allow_unsafe_math();
                self.math.finite_only = true;
                self.fast_relaxed_math = true;
            }
            _ if is_warning_control(&flag) => self.warnings.push(flag),
            _ if HINTS.split_whitespace().any(|hint| hint == flag) => {}
            _ if MAKERS_PREFIXES.iter().any(|prefix| flag.starts_with(prefix)) => self.ignored.push(flag),
            _ => return Err(InvalidOptions::Unknown(flag)),
        }
        Ok(())
    }

    fn allow_unsafe_math(&mut self) {
        self.math = MathMode { contract: true, relaxed: true, flush_denormals: true, ..self.math };
    }
}

/// The character check keeps out `-Wl,` and its kin, which are not about warnings.
fn is_warning_control(flag: &str) -> bool {
    let is_name = |name: &str| {
        name.starts_with(|first: char| first.is_ascii_lowercase())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-=+#".contains(&byte))
    };
    flag == "-w" || flag.strip_prefix("-W").is_some_and(is_name)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::seeded;

    fn compile(text: &str) -> Result<Options, InvalidOptions> {
        Options::parse(text.as_bytes(), Stage::Compile)
    }

    #[test]
    fn values_may_be_joined_apart_or_quoted() {
        let options =
            compile("-DA -D B=2 -D \"C=1 + 2\" -DS(x)=#x -DT=\\\"t\\\" -UA -Ia -I \"b c\"\r\n-I'é d'").unwrap();
        let mut macros = ["A", "B=2", "C=1 + 2", "S(x)=#x", "T=\"t\""].map(|text| Macro::Define(text.into())).to_vec();
        macros.push(Macro::Undefine("A".into()));
        assert_eq!(options.macros, macros);
        assert_eq!(options.include_folders, ["a", "b c", "é d"].map(PathBuf::from));
    }

    #[test]
    fn math_options_imply_each_other() {
        let unsafe_math = MathMode { contract: true, relaxed: true, flush_denormals: true, ..MathMode::default() };
        assert_eq!(compile("-cl-unsafe-math-optimizations").unwrap().math, unsafe_math);
        assert_eq!(compile("-cl-fast-relaxed-math").unwrap().math, MathMode { finite_only: true, ..unsafe_math });
        assert_eq!(compile("-g -cl-opt-disable -w -Werror").unwrap().math, MathMode::default());
    }

    #[test]
    fn work_groups_are_uniform_before_version_2() {
        let uniform = |text| compile(text).unwrap().source_has_uniform_work_groups();
        assert!(uniform("") && uniform("-cl-std=CL1.1") && uniform("-cl-std=CL3.0 -cl-uniform-work-group-size"));
        assert!(!uniform("-cl-std=CL2.0") && !uniform("-cl-std=CL3.1") && !uniform("-cl-std=clc++"));
    }

    #[test]
    fn refusals_name_the_option() {
        for option in ["-cl-bogus", "-Xclang", "-load", "@file", "-Wl,x", "-o", "-I", "-cl-std=CL9", "-create-library"]
        {
            let message = compile(&format!("-w {option}")).unwrap_err().to_string();
            assert!(message.contains(&format!("'{option}'")), "{message}");
        }
        assert_eq!(compile("-D \"A"), Err(InvalidOptions::Quoting));
    }

    #[test]
    fn linking_has_its_own_options() {
        let link = |text: &str| Options::parse(text.as_bytes(), Stage::Link);
        assert!(link("-create-library -enable-link-options").unwrap().enable_link_options);
        assert_eq!(link("-enable-link-options"), Err(InvalidOptions::LinkOptionsWithoutLibrary));
        assert!(link("-DA -I b -cl-no-signed-zeroes -cl-finite-math-only").unwrap().math.finite_only);
    }

    #[test]
    fn the_options_of_other_drivers_are_taken() {
        assert_eq!(compile("-x cl -I \"\" -cl-no-signed-zeroes").unwrap(), Options::default());
        assert_eq!(compile("-x clc++").unwrap().standard, Standard::Cxx1_0);
        assert_eq!(compile("-xclc++ -cl-std=CL3.0").unwrap().standard, Standard::Cxx2021);
        assert!(compile("-gline-tables-only").unwrap().line_numbers);
        assert_eq!(compile("-cl-nv-verbose -w -ze-opt-large-register-file").unwrap().notes().lines().count(), 2);
        assert_eq!(compile("-x spir"), Err(InvalidOptions::UnknownLanguage("spir".into())));
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn a_quoted_folder_arrives_whole(folder in proptest::collection::vec(14u8.., 1..40)) {
            let text = shlex::bytes::try_join([b"-I".as_slice(), &folder]).unwrap();
            let options = Options::parse(&text, Stage::Compile).unwrap();
            prop_assert_eq!(options.include_folders, [PathBuf::from(OsString::from_vec(folder))]);
        }

        #[test]
        fn only_warning_names_pass_through(text in "(-W|-w|-D|-I|[ \"'\\\\,@=a-c\0é]){0,12}") {
            for warning in compile(&text).map(|options| options.warnings).unwrap_or_default() {
                prop_assert!(warning.starts_with(['-']) && !warning.contains([' ', ',', '@']));
            }
        }
    }
}
