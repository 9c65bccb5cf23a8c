//! Mesa's drivers for real GPUs, over shims of their kernel halves. Devices are listed and pipelines compile, but nothing
//! executes. docs/testing.md says how to run these.

mod costs;
mod features;
mod kernels;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::harness::*;

/// Names the folder that `scripts/install-test-tools gpu-drivers` fills.
const DRIVERS: &str = "PYROCLAST_TEST_GPU_DRIVERS";

struct Driver {
    manifest: &'static str,
    shim: &'static str,
    /// The variable from which the shim takes its chip.
    chip_variable: &'static str,
    /// The setting that makes it print statistics of each pipeline, and what stands around the count among those.
    statistics: (&'static str, &'static str),
    count_between: (&'static str, &'static str),
}

const RADV: Driver = Driver {
    manifest: "radeon",
    shim: "amdgpu",
    chip_variable: "AMDGPU_GPU_ID",
    statistics: ("RADV_DEBUG", "shaderstats"),
    count_between: ("VALU: ", "\n"),
};
const NVK: Driver = Driver {
    manifest: "nouveau",
    shim: "nouveau",
    chip_variable: "NOUVEAU_CHIPSET",
    statistics: ("NAK_DEBUG", "print"),
    count_between: ("Instruction count: ", "\n"),
};
const TURNIP: Driver = Driver {
    manifest: "freedreno",
    shim: "freedreno",
    chip_variable: "FD_GPU_ID",
    statistics: ("IR3_SHADER_DEBUG", "disasm"),
    count_between: (" nops, ", " non-nops"),
};
const HONEYKRISP: Driver = Driver {
    manifest: "asahi",
    shim: "asahi",
    chip_variable: "AGX_GPU_ID",
    statistics: ("AGX_MESA_DEBUG", "shaderdb"),
    count_between: ("shader: ", " inst"),
};

struct Gpu {
    /// As the stored tables have it.
    name: &'static str,
    driver: Driver,
    chip: &'static str,
}

const GPUS: [Gpu; 12] = [
    Gpu { name: "polaris", driver: RADV, chip: "polaris10" },
    Gpu { name: "vega", driver: RADV, chip: "vega10" },
    Gpu { name: "renoir", driver: RADV, chip: "renoir" },
    Gpu { name: "rdna2", driver: RADV, chip: "navi21" },
    Gpu { name: "rdna3", driver: RADV, chip: "navi31" },
    Gpu { name: "phoenix", driver: RADV, chip: "phoenix" },
    Gpu { name: "rdna4", driver: RADV, chip: "gfx1201" },
    Gpu { name: "turing", driver: NVK, chip: "162" },
    Gpu { name: "ada", driver: NVK, chip: "194" },
    Gpu { name: "adreno660", driver: TURNIP, chip: "660" },
    Gpu { name: "adreno750", driver: TURNIP, chip: "750" },
    Gpu { name: "m1", driver: HONEYKRISP, chip: "" },
];

impl Gpu {
    /// A process that sees this GPU alone, and keeps nothing in a cache.
    fn child(&self) -> Child {
        let root = PathBuf::from(env::var_os(DRIVERS).unwrap_or_else(|| panic!("{DRIVERS} is not set")));
        let libraries = root.join("usr/lib/x86_64-linux-gnu");
        // The drivers need their own C library. As options of its loader, that and the shim do not pass on to clang.
        let start = |program| {
            let mut command = Command::new(libraries.join("ld-linux-x86-64.so.2"));
            command.arg("--library-path").arg(format!("{}:/usr/lib/x86_64-linux-gnu", libraries.display()));
            command.arg("--preload").arg(libraries.join(format!("lib{}_noop_drm_shim.so", self.driver.shim)));
            command.arg(program);
            command
        };
        Child::started_by(start)
            .env("VK_DRIVER_FILES", root.join(format!("usr/share/vulkan/icd.d/{}_icd.json", self.driver.manifest)))
            .env(self.driver.chip_variable, self.chip)
            .env("PYROCLAST_BACKEND", "vulkan")
            .env("PYROCLAST_CACHE_SIZE", "0")
            .env("MESA_SHADER_CACHE_DISABLE", "true")
            .without_env("LD_PRELOAD")
            .without_env("PYROCLAST_PROFILE")
    }
}

fn in_tests(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The cells of the line of a stored table that starts with `name`.
fn stored_row<'t>(table: &'t str, name: &str) -> Vec<&'t str> {
    let mut rows = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    rows.find(|cells| cells.first() == Some(&name)).map(|cells| cells[1..].to_vec()).unwrap_or_default()
}

/// Enqueues a kernel, which makes its pipeline, behind an event that never completes.
fn make_pipeline(cl: &Session, kernel: &Kernel) -> Result {
    let buffer = cl.allocate::<u8>(1 << 16)?;
    let image = cl.rgba8_image(CL_MEM_READ_WRITE, 8, &[[0; 4]; 64])?;
    // The first of these that an argument takes will do.
    let arguments: [&dyn Arg; 5] = [&buffer, &image, &Local(1024), &0_u32, &0_u64];
    for index in 0..kernel.info(CL_KERNEL_NUM_ARGS)? {
        assert!(arguments.iter().any(|&argument| kernel.set_arg(index, argument).is_ok()), "argument {index}");
    }
    let required: [usize; 3] = kernel.group_info(cl.device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE)?;
    let local = if required[0] > 0 { required } else { [64, 1, 1] };
    let never = cl.user_event()?;
    cl.queue.launch_after(kernel, &[], Range::new(local, local), &[&never])?;
    Ok(())
}
