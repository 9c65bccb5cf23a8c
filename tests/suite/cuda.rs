//! The runtime's back end for CUDA, on a mock of the driver that checks the calls and copies memory, but runs no kernel.

use std::ffi::{CStr, c_int};
use std::path::Path;
use std::process::Command;
use std::ptr::{null, null_mut};

use crate::harness::*;

const SOURCE: &str = "
    kernel void sound(global uint *v) { v[get_global_id(0)] = 1; }
    kernel void wild(global uint *v) { v[get_global_id(0) << 40] = 2; }
    kernel void blur(global float4 *v, read_only image2d_t image) {
        const sampler_t sampler = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR;
        v[0] = read_imagef(image, sampler, v[0].xy);
    }";

const WITH_LOCAL_MEMORY: &str = "
    kernel void swap(global uint *v, local uint *l) {
        l[get_local_id(0)] = v[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        v[get_global_id(0)] = l[0];
    }";

/// A folder with the mock in it, and with room for a cache.
pub struct Mock(tempfile::TempDir);

impl Mock {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().expect("a temporary folder");
        if !is_child() {
            let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("suite/cuda/mock_driver.c");
            let library = folder.path().join("libcuda.so.1");
            succeed(Command::new("cc").arg(source).args(["-shared", "-fPIC", "-o"]).arg(library));
        }
        Mock(folder)
    }

    pub fn child(&self) -> Child {
        let child = Child::new().env("LD_LIBRARY_PATH", self.0.path()).env("PYROCLAST_BACKEND", "cuda");
        let child = child.env("MOCK_TRACE", "1").env("PYROCLAST_CACHE_DIR", self.0.path().join("cache"));
        child.without_env("PYROCLAST_PROFILE").without_env("CUDA_VISIBLE_DEVICES")
    }
}

pub fn lines<'a>(trace: &'a str, start: &str) -> Vec<&'a str> {
    trace.lines().filter(|line| line.starts_with(start)).collect()
}

#[test]
fn sub_devices_share_memory_and_their_parents_program_and_are_used_again() {
    let printed = Mock::new().child().run(|_| {
        let whole = Device::first()?;
        for _ in 0..3 {
            let parts = whole.partition_equally(2)?;
            assert_eq!(parts.len(), 2);
            assert_eq!(parts[1].info::<usize>(CL_DEVICE_PARENT_DEVICE)?, whole.raw().addr());
            assert_eq!(parts[1].info::<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS)?, 2);
            let cl = Session::on_all(&[parts[0], parts[1], whole])?;
            let (other, data) = (cl.context.queue(parts[1], 0)?, cl.buffer(&[1_u32, 2])?);
            cl.queue.write(&data, 1, &[5])?;
            assert_eq!(other.read(&data)?, [1, 5]);
            let program = cl.program_from_source(SOURCE)?;
            // SAFETY: the list has one device, and there is no callback.
            check(unsafe { clBuildProgram(program.raw(), 1, &whole.raw(), null(), None, null_mut()) })?;
            assert_eq!(program.build_info(CL_PROGRAM_BUILD_STATUS)?, CL_BUILD_SUCCESS.to_ne_bytes());
            let binary = Session::on(whole)?.build(SOURCE, "")?.binary()?;
            let kernel = cl.program_from_binary(whole, &binary)?.built("")?.kernel("sound")?;
            kernel.set_pointer(0, cl.allocate_pointer(Sharing::CoarseSvm, 4, 0)?)?;
            other.launch(&kernel, &[], 1).and_then(|()| other.finish())?;
            // SAFETY: each has one reference.
            parts.iter().try_for_each(|part| check(unsafe { clReleaseDevice(part.raw()) }))?;
        }
        let refused = [1, 4, 5].map(|units| whole.partition_equally(units).unwrap_err().code);
        assert_eq!(
            refused,
            [CL_DEVICE_PARTITION_FAILED, CL_DEVICE_PARTITION_FAILED, CL_INVALID_DEVICE_PARTITION_COUNT]
        );
        Ok(())
    });
    assert_eq!(lines(&printed.stderr, "part of"), ["part of 2"; 2]);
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

#[test]
fn one_module_serves_the_sizes_that_its_registers_allow_and_is_cached() {
    let mock = Mock::new();
    let run = || {
        let printed = mock.child().run(|_| {
            let cl = Session::open()?;
            let (swap, values) = (cl.build(WITH_LOCAL_MEMORY, "")?.kernel("swap")?, cl.allocate::<u32>(2048)?);
            assert_eq!(swap.group_info::<usize>(cl.device, CL_KERNEL_WORK_GROUP_SIZE)?, 512);
            for (size, bytes) in [(7, 256), (512, 200 << 10), (1000, 4096), (1024, 4096)] {
                cl.queue.launch(&swap, &[&values, &Local(bytes)], Range::new([2 * size], [size]))?;
            }
            cl.queue.finish()
        });
        printed.stderr
    };
    let (cold, warm) = (run(), run());
    let launches = ["7x1x1, 256", "512x1x1, 204800", "1000x1x1, 4096", "1024x1x1, 4096"];
    assert_eq!(lines(&cold, "launch"), launches.map(|group| format!("launch: 2x1x1 of {group} bytes")));
    assert_eq!([&cold, &warm].map(|trace| lines(trace, "assembled").len()), [2, 0]);
}

#[test]
fn a_linear_sampler_is_one_texture_object_and_launches_have_times() {
    let printed = Mock::new().child().run(|_| {
        let cl = Session::open()?;
        let (blur, queue) = (cl.build(SOURCE, "")?.kernel("blur")?, cl.queue(cl.device, CL_QUEUE_PROFILING_ENABLE)?);
        let (values, image) = (cl.allocate::<u32>(4)?, cl.rgba8_image(CL_MEM_READ_ONLY, 2, &[[9; 4]; 4])?);
        let launch = || queue.launch_after(&blur, &[&values, &image], 1, &[]);
        let events = [launch()?, launch()?];
        queue.finish()?;
        let times = events
            .iter()
            .flat_map(|event| [CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END].map(|name| event.time(name)));
        let times = times.collect::<Result<Vec<_>>>()?;
        assert!(events[0].time(CL_PROFILING_COMMAND_QUEUED)? < times[0] && times.is_sorted() && times[0] < times[1]);
        Ok(())
    });
    assert_eq!(lines(&printed.stderr, "texture: addressing 0"), ["texture: addressing 0, linear 1, flags 2"]);
}

#[test]
fn a_released_images_array_serves_the_next_of_its_kind() {
    let printed = Mock::new().child().run(|_| {
        let cl = Session::open()?;
        for (round, width) in (0..).zip([2, 2, 4, 2, 4]) {
            let image = cl.rgba8_image(CL_MEM_READ_ONLY, width, &[[round; 4]; 8])?;
            assert_eq!(cl.queue.read_image::<[u8; 4]>(&image)?, [[round; 4]; 8]);
        }
        Ok(())
    });
    assert_eq!(lines(&printed.stderr, "array").len(), 2);
}

#[test]
fn only_launches_that_repeat_exactly_become_a_graph() {
    let mock = Mock::new();
    let graphs = |varies: u8| {
        let printed = mock.child().input(|| Ok(vec![varies])).expect("an input").run(|varies| {
            let cl = Session::open()?;
            let add = cl.build("kernel void add(global uint *v, uint n) { *v += n; }", "")?.kernel("add")?;
            let value = cl.allocate::<u32>(1)?;
            // Enough for some batches to repeat even if a busy machine's pauses cut many short.
            for round in 0..200 {
                (0..9).try_for_each(|_| cl.queue.launch(&add, &[&value, &(round * u32::from(varies[0]))], 1))?;
                cl.queue.finish()?;
            }
            Ok(())
        });
        lines(&printed.stderr, "graph").len()
    };
    assert!(graphs(0) > 0);
    assert_eq!(graphs(1), 0);
}

#[test]
fn launches_reach_the_device_while_the_host_waits_or_dawdles() {
    let printed = Mock::new().child().run(|_| {
        let cl = Session::open()?;
        let (kernel, values) = (cl.build(SOURCE, "")?.kernel("sound")?, cl.allocate::<u32>(1)?);
        cl.queue.launch(&kernel, &[&values], 1).and_then(|()| cl.queue.finish())?;
        let first = cl.queue.launch_after(&kernel, &[], 1, &[])?;
        cl.queue.launch(&kernel, &[], 1)?;
        first.wait()?;
        eprintln!("mark");
        for _ in 0..3 {
            cl.queue.launch(&kernel, &[], 1)?;
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        eprintln!("mark");
        cl.queue.finish()
    });
    let launches = printed.stderr.split("mark\n").map(|part| lines(part, "launch").len());
    assert_eq!(launches.collect::<Vec<_>>(), [3, 3, 0]);
}

#[test]
fn inline_assembly_that_the_driver_refuses_fails_the_build() {
    Mock::new().child().run(|_| {
        let cl = Session::open()?;
        let source =
            |text| format!(r#"kernel void probe(global uint *v) {{ asm volatile("{text} %0, 1;" : "=r"(*v)); }}"#);
        cl.build(source("mov.b32"), "")?;
        let program = cl.program_from_source(source("nonsense"))?;
        assert_eq!(program.build("").map_err(|error| error.code), Err(CL_BUILD_PROGRAM_FAILURE));
        let log = program.log()?;
        assert!(log.contains("probe") && log.contains("unknown instruction"), "{log}");
        Ok(())
    });
}

#[test]
fn a_fault_names_its_kernel_on_its_event_and_on_later_calls() {
    Mock::new().child().run(|_| {
        let cl = Session::open()?;
        let (program, values) = (cl.build(SOURCE, "")?, cl.allocate::<u32>(64)?);
        let (sound, wild, gate) = (program.kernel("sound")?, program.kernel("wild")?, cl.user_event()?);
        cl.queue.launch_after(&sound, &[&values], 1, &[&gate])?;
        cl.queue.launch(&sound, &[&values], 1)?;
        let event = cl.queue.launch_after(&wild, &[&values], Range::new([13], [1]), &[])?;
        cl.queue.launch(&sound, &[&values], 1)?;
        gate.set_status(CL_COMPLETE)?;
        assert!(event.wait().is_err());
        assert_eq!(event.status()?, CL_OUT_OF_RESOURCES);
        assert_eq!(cl.queue.read(&values).map_err(|error| error.code), Err(CL_OUT_OF_RESOURCES));
        let messages = cl.messages();
        assert_eq!(messages.matches("the kernel wild accessed memory out of bounds").count(), 2, "{messages}");
        Ok(())
    });
}
