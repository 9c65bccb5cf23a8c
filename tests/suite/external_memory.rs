//! Memory that is imported by its file descriptor.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::process::Command;
use std::ptr::null_mut;

use crate::harness::*;

#[test]
fn the_example_shares_a_buffer_and_an_image_with_vulkan() {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let program = build_example("vulkan_sharing", folder.path(), &["-lvulkan"]);
    for profile in PROFILES.into_iter().chain(["nvidia-defects"]) {
        let printed = succeed(Command::new(&program).env("PYROCLAST_PROFILE", profile)).stdout;
        assert!(printed.starts_with(b"6000 pixels are right"));
    }
}

#[test]
fn a_refused_descriptor_stays_the_applications() -> Result {
    let cl = Session::open()?;
    let file = File::open("/dev/null").expect("every system has it");
    let import = |descriptor: i32, flags, size| {
        let properties = [CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR.into(), descriptor as u64, 0];
        // SAFETY: the list ends with 0.
        create(|status| unsafe {
            clCreateBufferWithProperties(cl.raw(), properties.as_ptr(), flags, size, null_mut(), status)
        })
        .expect_err("there is no memory behind it")
        .code
    };
    assert_eq!(import(-64, 0, 4096), CL_INVALID_VALUE);
    assert_eq!(import(file.as_raw_fd(), 0, 4096), CL_INVALID_VALUE);
    assert_eq!(import(file.as_raw_fd(), 0, 0), CL_INVALID_BUFFER_SIZE);
    assert_eq!(import(file.as_raw_fd(), CL_MEM_ALLOC_HOST_PTR, 4096), CL_INVALID_VALUE);
    let (silent, _writer) = std::io::pipe().expect("a pipe");
    assert_eq!(import(silent.as_raw_fd(), 0, 4096), CL_INVALID_VALUE);
    assert!(file.metadata().is_ok());
    Ok(())
}

#[test]
fn a_driver_that_a_refusal_harms_is_not_given_other_kinds_of_file() {
    let child = Child::new().env("PYROCLAST_BACKEND", "vulkan").env("PYROCLAST_PROFILE", "nvidia-defects");
    let printed = child.env("PYROCLAST_LOG", "1").run(|_| a_refused_descriptor_stays_the_applications());
    assert!(printed.stderr.contains("the driver exports no such file"), "{}", printed.stderr);
}

/// lavapipe maps a dma-buf as it would any file, so a file can stand for one.
#[test]
fn a_kernel_works_in_a_dma_buf() -> Result {
    let cl = Session::open()?;
    if lavapipe_version(cl.device)?.is_none() || !cl.device.has_extension("cl_khr_external_memory_dma_buf")? {
        return Ok(());
    }
    let file = tempfile::tempfile().and_then(|file| file.write_all_at(&[3; 4096], 0).map(|()| file)).expect("a file");
    let import = |size| {
        // SAFETY: the list ends with 0, the duplicate is the driver's, and on success the call gives a new reference.
        unsafe {
            let properties = [CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR.into(), libc::dup(file.as_raw_fd()) as u64, 0];
            create(|status| clCreateBufferWithProperties(cl.raw(), properties.as_ptr(), 0, size, null_mut(), status))
                .map(|raw| Buffer::<u8>::new(Memory::from_raw(raw), size))
        }
    };
    assert_eq!(import(8192).err().map(|error| error.code), Some(CL_INVALID_BUFFER_SIZE));
    let kernel = cl.build("kernel void k(global uchar *data) { data[get_global_id(0)] *= 5; }", "")?.kernel("k")?;
    cl.queue.launch(&kernel, &[&import(4096)?], 4096)?;
    cl.queue.finish()?;
    let mut bytes = [0; 4096];
    file.read_exact_at(&mut bytes, 0).expect("the file is readable");
    assert_eq!(bytes, [15; 4096]);
    Ok(())
}
