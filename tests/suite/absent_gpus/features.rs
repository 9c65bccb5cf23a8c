//! What each GPU offers, against `features.txt`.

use super::{GPUS, stored_row};
use crate::harness::*;

const STORED: &str = include_str!("features.txt");

const CL_DEVICE_HALF_FP_CONFIG: cl_device_info = 0x1033;
const CL_DEVICE_SUB_GROUP_SIZES_INTEL: cl_device_info = 0x4108;
/// The capabilities of host, device and shared memory.
const USM_QUERIES: [cl_device_info; 3] = [0x4190, 0x4191, 0x4192];

/// The cell under this heading.
fn feature(device: Device, heading: &str) -> Result<String> {
    let yes_or_no = |holds: bool| if holds { "yes" } else { "no" }.to_owned();
    let float = |query| {
        let config: u64 = device.info(query)?;
        Ok(if config & CL_FP_DENORM == 0 && config != 0 { "flushes".into() } else { yes_or_no(config != 0) })
    };
    Ok(match heading {
        "vendor" => format!("{:#x}", device.info::<u32>(CL_DEVICE_VENDOR_ID)?),
        "opencl" => device.info_string(CL_DEVICE_VERSION)?.split(' ').nth(1).unwrap_or_default().into(),
        "units" => device.info::<u32>(CL_DEVICE_MAX_COMPUTE_UNITS)?.to_string(),
        "group" => device.info::<usize>(CL_DEVICE_MAX_WORK_GROUP_SIZE)?.to_string(),
        "local" => (device.info::<u64>(CL_DEVICE_LOCAL_MEM_SIZE)? >> 10).to_string(),
        "sub_groups" => {
            let mut sizes: Vec<usize> = device.info_list(CL_DEVICE_SUB_GROUP_SIZES_INTEL).unwrap_or_default();
            sizes.sort_unstable();
            format!("{sizes:?}").replace(' ', "")
        }
        "half" => return float(CL_DEVICE_HALF_FP_CONFIG),
        "float" => return float(CL_DEVICE_SINGLE_FP_CONFIG),
        "double" => return float(CL_DEVICE_DOUBLE_FP_CONFIG),
        "atomic64" => yes_or_no(device.has_extension("cl_khr_int64_base_atomics")?),
        "rw_images" => yes_or_no(device.info::<u32>(CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS)? > 0),
        "unified" => yes_or_no(device.info::<u32>(CL_DEVICE_HOST_UNIFIED_MEMORY)? != 0),
        "svm" => yes_or_no(device.info::<u64>(CL_DEVICE_SVM_CAPABILITIES)? != 0),
        "usm" => {
            let offered = USM_QUERIES.into_iter().map(|query| Ok(usize::from(device.info::<u64>(query)? != 0)));
            offered.sum::<Result<usize>>()?.to_string()
        }
        _ => panic!("no query is known for the column {heading}"),
    })
}

#[test]
#[ignore = "needs Mesa's GPU drivers"]
fn each_offers_what_is_stored() {
    let mut differences = String::new();
    for gpu in &GPUS {
        let printed = gpu.child().env("PYROCLAST_LOG", "1").run(|_| {
            let device = Device::first()?;
            let cells = stored_row(STORED, "gpu").into_iter().map(|heading| feature(device, heading));
            println!("{}", cells.collect::<Result<Vec<_>>>()?.join(" "));
            Ok(())
        });
        assert!(printed.stderr.contains("is not measured"), "{} seemed to execute: {}", gpu.name, printed.stderr);
        if !printed.stdout.split_whitespace().eq(stored_row(STORED, gpu.name)) {
            differences += &format!("{} {}", gpu.name, printed.stdout);
        }
    }
    assert!(differences.is_empty(), "these rows differ from features.txt:\n{differences}");
}
