//! `pyroclast doctor`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::{env, fs};

use pyroclast::hal::{HOW_TO_GET_A_DEVICE, HOW_TO_GET_WHOLE_LOOPS, Profile};
use pyroclast::objects::platform::Platform;
use pyroclast_compiler::clang::{self, Clang, Source};
use pyroclast_compiler::options::Options;
use pyroclast_compiler::program::Settings;
use pyroclast_compiler::{Target, lower};

use crate::Failure;
use crate::loader::{Handle, Loader};

pub const REGISTRATION: &str = "/etc/OpenCL/vendors/pyroclast.icd";

/// What was found, or what is wrong and how to mend it.
type Finding = Result<String, String>;

struct Report<'a> {
    out: &'a mut dyn Write,
    problems: usize,
}

impl Report<'_> {
    fn line(&mut self, status: &str, subject: &str, text: &str) -> io::Result<()> {
        writeln!(self.out, "{status:8}{subject:14}{}", text.trim_end().replace('\n', &format!("\n{:22}", "")))
    }

    /// Returns whether all is well.
    fn check(&mut self, subject: &str, finding: Finding) -> io::Result<bool> {
        self.problems += usize::from(finding.is_err());
        match &finding {
            Ok(text) => self.line("ok", subject, text)?,
            Err(text) => self.line("FAILED", subject, text)?,
        }
        Ok(finding.is_ok())
    }
}

pub fn run(out: &mut dyn Write) -> Result<(), Failure> {
    let mut report = Report { out, problems: 0 };
    let settings = &pyroclast::settings().compiler;
    let has_devices = check_devices(&mut report)?;
    let has_front_end = report.check("Front end", front_end(settings))?;
    let libclc = lower::find_libclc(settings.libclc.as_deref());
    report.check("Math library", libclc.map(|path| path.display().to_string()).map_err(|error| error.to_string()))?;
    match settings.cache.as_ref().map(|cache| (cache.folder().display(), cache.prepare())) {
        Some((folder, Ok(_))) => report.line("ok", "Cache", &folder.to_string())?,
        Some((folder, Err(error))) => report.line("note", "Cache", &format!("{folder} is not used: {error}"))?,
        None => report.line("note", "Cache", "turned off")?,
    }
    check_loader(&mut report, has_devices && has_front_end)?;
    match report.problems {
        0 => Ok(()),
        1 => Err(Failure::Refused("1 check failed".into())),
        count => Err(Failure::Refused(format!("{count} checks failed"))),
    }
}

fn check_devices(report: &mut Report) -> io::Result<bool> {
    let devices = Platform::get().devices();
    for (number, device) in devices.iter().enumerate() {
        let Profile { back_end, name, driver, .. } = device.profile();
        report.line(
            "ok",
            back_end,
            &format!("device {number}: {name}\n{driver}, given {}", device.target.code_name()),
        )?;
        if device.target.cuts_loops_short() {
            let defect = "Its driver cuts loops short after 65,535 iterations, and such kernels fail.";
            report.line("note", "", &format!("{defect}\n{HOW_TO_GET_WHOLE_LOOPS}."))?;
        }
    }
    for reason in Platform::get().left_out() {
        report.line("note", "Devices", reason)?;
    }
    if devices.is_empty() {
        let advice = format!("No usable device. {HOW_TO_GET_A_DEVICE}, and check PYROCLAST_DEVICES.");
        return report.check("Devices", Err(advice));
    }
    Ok(true)
}

fn front_end(settings: &Settings) -> Finding {
    let attempt = || {
        let clang = Clang::find(settings.clang.as_deref())?;
        clang::translate(&Source::new(b"kernel void k() {}"), &Options::default(), &Target::generic(), &clang)?;
        Ok(clang.path.display().to_string())
    };
    attempt().map_err(|error: pyroclast_compiler::Error| error.to_string())
}

/// Goes through the system's ICD loader, as an application does.
fn check_loader(report: &mut Report, can_run_kernels: bool) -> io::Result<()> {
    let loader = match Loader::open() {
        Ok(loader) => loader,
        Err(error) => {
            let advice = format!("{error}\nInstall the loader (on Debian: apt install ocl-icd-libopencl1).");
            return report.check("ICD loader", Err(advice)).map(drop);
        }
    };
    report.line("ok", "ICD loader", Loader::LIBRARY)?;
    let Some(platform) = loader.platform_named("Pyroclast") else {
        return report.check("Registration", Err(why_unregistered())).map(drop);
    };
    report.line("ok", "Registration", "the loader finds the platform")?;
    if can_run_kernels {
        let devices = loader.devices(platform);
        if devices.is_empty() {
            report.check("Kernel", Err("The registered driver has no devices; install it again.".into()))?;
        }
        for (number, device) in devices.into_iter().enumerate() {
            report.check("Kernel", run_kernel(&loader, device).map(|()| format!("right result on device {number}")))?;
        }
    }
    Ok(())
}

fn why_unregistered() -> String {
    if let Some(vendors) = env::var_os("OCL_ICD_VENDORS") {
        return format!(
            "The loader finds no Pyroclast in OCL_ICD_VENDORS ({}).\n\
            Unset it, or point it at libpyroclast_icd.so or at the folder of pyroclast.icd.",
            vendors.display()
        );
    }
    let icd = PathBuf::from(REGISTRATION);
    match fs::read_to_string(&icd).as_deref().map(str::trim) {
        Ok(library) => {
            let fault = fs::File::open(library).map_or_else(|error| error.to_string(), |_| "it does not load".into());
            format!(
                "{} names {library}: {fault}.\nInstall the driver again, where every user can read it.",
                icd.display()
            )
        }
        Err(error) => format!(
            "{}: {error}.\nInstall the .deb, or run packaging/install. For a user's prefix, set OCL_ICD_VENDORS.",
            icd.display()
        ),
    }
}

fn run_kernel(loader: &Loader, device: Handle) -> Result<(), String> {
    let source = c"kernel void run(global uint *words) { words[get_global_id(0)] *= get_global_id(0) + 1; }";
    let mut words: Vec<u32> = (0..256).collect();
    loader.run(device, source, c"run", &mut words).map_err(|error| format!("{error}\nPYROCLAST_LOG=1 says more."))?;
    let is_right = words.into_iter().eq((0..256).map(|n| n * (n + 1)));
    is_right.then_some(()).ok_or_else(|| "The result is wrong. Update the GPU's driver, and report this.".into())
}
