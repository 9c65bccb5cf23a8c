//! The runtime's back end for CUDA, on a mock of the driver that checks the calls and copies memory, but runs no kernel.

use std::ffi::{CStr, c_int};
use std::path::Path;
use std::process::Command;
use std::ptr::{null, null_mut};

use crate::harness::*;

/// A folder with the mock in it, and with room for a cache.
struct Mock(tempfile::TempDir);

impl Mock {
    fn new() -> Self {
        let folder = tempfile::tempdir().expect("a temporary folder");
        if !is_child() {
            let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("suite/cuda/mock_driver.c");
            let library = folder.path().join("libcuda.so.1");
            succeed(Command::new("cc").arg(source).args(["-shared", "-fPIC", "-o"]).arg(library));
        }
        Mock(folder)
    }

    fn child(&self) -> Child {
        let child = Child::new().env("LD_LIBRARY_PATH", self.0.path()).env("PYROCLAST_BACKEND", "cuda");
        let child = child.env("MOCK_TRACE", "1").env("PYROCLAST_CACHE_DIR", self.0.path().join("cache"));
        child.without_env("PYROCLAST_PROFILE").without_env("CUDA_VISIBLE_DEVICES")
    }
}

fn lines<'a>(trace: &'a str, start: &str) -> Vec<&'a str> {
    trace.lines().filter(|line| line.starts_with(start)).collect()
}

#[test]
fn a_gpu_is_listed_once_and_a_setting_chooses_its_back_end() {
    let mock = Mock::new();
    let list = |child: Child| {
        let printed = child.run(|_| {
            for device in Platform::all()?[0].devices()? {
                let uuid = u128::from_be_bytes(device.info(CL_DEVICE_UUID_KHR)?);
                println!("{} {uuid:032x}", device.info_string(CL_DEVICE_VENDOR)?);
            }
            Ok(())
        });
        printed.stdout
    };
    let [on_cuda, on_vulkan] = ["cuda", "vulkan"].map(|name| list(mock.child().env("PYROCLAST_BACKEND", name)));
    let by_default = || mock.child().without_env("PYROCLAST_BACKEND");
    assert_eq!(on_cuda, "NVIDIA Corporation 00112233445566778899aabbccddeeff\n");
    assert_eq!(list(by_default()), on_cuda + &on_vulkan);
    assert!(list(by_default().env("CUDA_VISIBLE_DEVICES", "")).lines().all(|line| on_vulkan.contains(line)));
    let uuid = on_vulkan.split_whitespace().nth(1).expect("Vulkan has a device");
    let listed = list(by_default().env("MOCK_UUID", uuid));
    assert!(
        listed.starts_with(&format!("NVIDIA Corporation {uuid}\n")) && listed.matches(uuid).count() == 1,
        "{listed}"
    );
}

#[test]
fn the_device_tells_what_its_driver_does() {
    Mock::new().child().run(|_| {
        let device = Device::first()?;
        let names = [
            CL_DEVICE_VENDOR_ID,
            CL_DEVICE_MAX_CLOCK_FREQUENCY,
            CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV,
            CL_DEVICE_WARP_SIZE_NV,
        ];
        assert_eq!(names.map(|name| device.info::<u32>(name).ok()), [0x10de, 1980, 9, 32].map(Some));
        let names = [CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, CL_DEVICE_LOCAL_MEM_SIZE];
        assert_eq!(names.map(|name| device.info::<u64>(name).ok()), [50 << 20, 227 << 10].map(Some));
        assert_eq!(device.info::<[u32; 4]>(CL_DEVICE_PCI_BUS_INFO_KHR)?, [0, 0x1b, 2, 0]);
        assert!(device.has_extension("cl_nv_device_attribute_query")?);
        assert_eq!(device.platform()?.info_string(CL_PLATFORM_NAME)?, "Pyroclast");
        Ok(())
    });
}

/// Calls a function of the mock that takes one word.
fn call_mock(name: &CStr, argument: usize) {
    // SAFETY: the library is the mock, whose function of this name has this type.
    let status = unsafe {
        let function = libc::dlsym(libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_NOW), name.as_ptr());
        std::mem::transmute::<*mut libc::c_void, extern "C" fn(usize) -> c_int>(function)(argument)
    };
    assert_eq!(status, 0);
}

#[test]
fn every_kind_of_memory_keeps_its_bytes_and_the_applications_context_stays_current() {
    Mock::new().child().run(|_| {
        call_mock(c"cuCtxPushCurrent_v2", 0x1234);
        let cl = Session::open()?;
        let words: Vec<u32> = (0..3 << 20).collect();
        assert_eq!(cl.queue.read(&cl.buffer(&words)?)?, words);
        let pixels: Vec<_> = (0..=255).map(|n| [n, 1, 2, !n]).collect();
        assert_eq!(cl.queue.read_image::<[u8; 4]>(&cl.rgba8_image(CL_MEM_READ_ONLY, 16, &pixels)?)?, pixels);
        for sharing in [Sharing::CoarseSvm, Sharing::FineSvm, Sharing::Host, Sharing::Device, Sharing::Shared] {
            let address = cl.allocate_pointer(sharing, 1 << 20, 0)?;
            cl.fill_pointer(address, 7_u32, 1 << 18)?;
            if !matches!(sharing, Sharing::Device) {
                cl.with_mapped(address, 2, |mapped: &mut [u32]| mapped[1] += 1)?;
                assert_eq!(cl.read_pointer::<u32>(address, 3)?, [7, 8, 7]);
            }
            assert_eq!(cl.read_pointer::<u32>(address + 8, 99)?, [7; 99]);
            cl.free_pointer(address)?;
        }
        let (mut context, mut capture_mode) = (0_usize, 0_i32);
        call_mock(c"cuCtxGetCurrent", (&raw mut context).expose_provenance());
        call_mock(c"cuThreadExchangeStreamCaptureMode", (&raw mut capture_mode).expose_provenance());
        assert_eq!((context, capture_mode), (0x1234, 0));
        Ok(())
    });
}

#[test]
fn a_transfer_from_a_pinned_mapping_is_one_copy() {
    const SIZE: usize = 20 << 20;
    let printed = Mock::new().child().run(|_| {
        let cl = Session::open()?;
        let (queue, target) = (cl.queue.raw(), cl.allocate::<u8>(SIZE)?);
        // SAFETY: the handles are live, and the mapping has this size for as long as it is used.
        let mapped = unsafe {
            let pinned =
                create(|status| clCreateBuffer(cl.context.raw(), CL_MEM_ALLOC_HOST_PTR, SIZE, null_mut(), status))?;
            let start = create(|status| {
                clEnqueueMapBuffer(queue, pinned, CL_TRUE, CL_MAP_WRITE, 0, SIZE, 0, null(), null_mut(), status)
            })?;
            std::slice::from_raw_parts_mut(start.cast::<u8>(), SIZE)
        };
        mapped.fill(5);
        cl.queue.write(&target, 0, mapped)?;
        cl.queue.read_into(&target, SIZE - 2, &mut mapped[..2])?;
        assert_eq!(mapped[..3], [5; 3]);
        Ok(())
    });
    let whole = format!("copy: {SIZE} bytes");
    assert_eq!(lines(&printed.stderr, "copy"), [&whole, &whole, "copy: 2 bytes"]);
}
