//! The `pyroclast` command, and the scripts that install it.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::*;

/// A working directory with a few sources, and a cache of its own.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        let files = [
            ("my dir/k.cl", "#include \"n.h\"\nkernel void run(global uint *out, global uint *in) { *out = N; }"),
            ("my dir/n.h", "#define N (M + 1)"),
            ("two.cl", "kernel void a(char c, float4 v, local int *l) {} kernel void b() {}"),
            ("bad.cl", "\nint broken = ;"),
        ];
        fs::create_dir(folder.0.path().join("my dir")).unwrap();
        files.iter().for_each(|(name, text)| fs::write(folder.0.path().join(name), text).unwrap());
        folder
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = pyroclast_command();
        command.args(arguments).current_dir(&self.0).env("XDG_CACHE_HOME", self.0.path().join("cache"));
        command
    }

    #[track_caller]
    fn text(&self, arguments: &[&str]) -> String {
        String::from_utf8(succeed(&mut self.command(arguments)).stdout).unwrap()
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }
}

#[track_caller]
fn assert_fails(command: &mut Command, code: i32, reason: &str) {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let printed = String::from_utf8([stdout, stderr].concat()).unwrap();
    assert!(status.code() == Some(code) && printed.contains(reason), "{command:?} ended with {status}\n{printed}");
}

#[test]
fn what_is_compiled_without_a_device_runs_on_one() -> Result {
    let (folder, cl) = (Folder::new(), Session::open()?);
    let compile = |arguments: &[&str]| succeed(folder.command(arguments).env("VK_DRIVER_FILES", "/nowhere"));
    compile(&["compile", "my dir/k.cl", "--options", "-D M=41", "--emit", "kernel-spirv", "-o", "k.spv"]);
    compile(&["compile", "k.spv", "-o", "k.bin"]);
    for program in
        [cl.program_from_il(&folder.read("k.spv"))?, cl.program_from_binary(cl.device, &folder.read("k.bin"))?]
    {
        assert_eq!(run_standard_kernel(&cl, &program.built("")?)?[0], 42);
    }
    Ok(())
}

#[test]
fn each_kernel_has_its_own_vulkan_module() {
    let folder = Folder::new();
    folder.text(&["compile", "two.cl", "--emit", "vulkan-spirv", "-o", "out"]);
    folder.text(&["compile", "two.cl", "--emit", "vulkan-spirv", "--kernel", "b", "-o", "b.spv"]);
    assert_eq!(folder.read("out/b.spv"), folder.read("b.spv"));
    assert!(folder.read("out/a.spv").starts_with(&0x0723_0203_u32.to_le_bytes()));
    assert!(folder.text(&["compile", "my dir/k.cl", "--options=-DM=1", "--emit", "ir"]).contains("run"));
    assert!(folder.text(&["compile", "two.cl", "--emit", "ir", "--print-after", "unroll"]).contains("; after unroll"));
}

#[test]
fn inspect_and_readelf_read_a_binary() {
    let folder = Folder::new();
    folder.text(&["compile", "two.cl", "-o", "two.bin"]);
    let description: Value = serde_json::from_str(&folder.text(&["inspect", "two.bin", "--json"])).unwrap();
    let vector = &description["kernels"][0]["arguments"][1];
    assert_eq!([&vector["size"], &vector["info"]["name"]], [&json!(16), &json!("v")]);
    let table = folder.text(&["inspect", "two.bin"]);
    assert!(table.contains("Kernel b") && table.contains("float4"), "{table}");

    let listing = succeed(Command::new("readelf").args(["-aW", "two.bin"]).current_dir(&folder.0));
    assert!(String::from_utf8_lossy(&listing.stdout).contains(".pyroclast.kernel.1") && listing.stderr.is_empty());
}

#[test]
fn inspect_shows_what_device_side_enqueue_adds() {
    let (folder, source) = (Folder::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/ptx/device_enqueue.cl"));
    folder.text(&["compile", source, "--options=-cl-std=CL2.0", "-o", "blocks.bin"]);
    let table = folder.text(&["inspect", "blocks.bin"]);
    for part in ["Block:   0", "  queue  ", "DefaultQueue", "DeviceEvents", "Launch", "BlockGroupSize(0)"] {
        assert!(table.contains(part), "no {part} in {table}");
    }
}

#[test]
fn exit_codes_tell_failures_apart() {
    let folder = Folder::new();
    assert_fails(&mut folder.command(&["compile", "bad.cl"]), 1, "bad.cl:2:");
    assert_fails(&mut folder.command(&["inspect", "bad.cl"]), 1, "invalid program binary");
    assert_fails(&mut folder.command(&["compile", "two.cl", "--options", "-bogus"]), 2, "'-bogus'");
    assert_fails(&mut folder.command(&["compile", "absent.cl"]), 3, "absent.cl");
    assert_fails(&mut folder.command(&["compile", "two.cl", "--device", "99"]), 3, "no device");
}

#[test]
fn the_cache_is_shown_and_cleared() {
    let folder = Folder::new();
    folder.text(&["compile", "two.cl", "--generic", "-o", "two.bin"]);
    assert!(folder.text(&["cache"]).contains("Entries: 1\n"));
    folder.text(&["cache", "clear"]);
    assert!(folder.text(&["cache"]).contains("Entries: 0\n"));
}

#[test]
fn doctor_names_the_cure() {
    let folder = Folder::new();
    assert!(folder.text(&["doctor"]).contains("right result on device 0"));
    assert_fails(folder.command(&["doctor"]).env("PYROCLAST_CLANG", "/nowhere"), 1, "apt install clang");
    assert_fails(folder.command(&["doctor"]).env("VK_DRIVER_FILES", "/nowhere"), 1, "mesa-vulkan-drivers");
    assert_fails(folder.command(&["doctor"]).env("OCL_ICD_VENDORS", folder.0.path()), 1, "pyroclast.icd");
}

#[test]
fn an_installation_under_a_prefix_works_and_is_removed() {
    let folder = tempfile::Builder::new().prefix("my prefix").tempdir().unwrap();
    let (prefix, command) = (folder.path(), pyroclast_command());
    let script = |name| Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("../packaging").join(name));
    succeed(
        script("install")
            .arg("--prefix")
            .arg(prefix)
            .arg("--from")
            .arg(Path::new(command.get_program()).parent().unwrap()),
    );
    assert!(prefix.join("share/man/man1/pyroclast.1").exists());
    succeed(
        Command::new(prefix.join("bin/pyroclast"))
            .arg("doctor")
            .env("OCL_ICD_VENDORS", prefix.join("etc/OpenCL/vendors")),
    );
    succeed(script("uninstall").arg("--prefix").arg(prefix));
    assert_eq!(succeed(Command::new("find").arg(prefix).args(["-type", "f"])).stdout, b"");
}
