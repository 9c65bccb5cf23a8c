//! Programs, kernels and their arguments.

use std::ffi::{CString, c_void};
use std::ptr::{from_ref, null, null_mut};

use crate::handle::{handle, query, shared_handle, text};
use crate::sys::*;
use crate::{Buffer, Context, Device, Error, Info, Memory, Pod, Result, check, create};

shared_handle!(Program, clGetProgramInfo, clReleaseProgram);
handle!(Kernel, clGetKernelInfo, clReleaseKernel);

fn c_string(text: &str) -> CString {
    CString::new(text).expect("names and options hold no NUL")
}

impl Context {
    #[track_caller]
    pub fn program_from_source(&self, source: impl AsRef<[u8]>) -> Result<Program> {
        let (start, length) = (source.as_ref().as_ptr().cast(), source.as_ref().len());
        let (start, length) = if length == 0 { (c"".as_ptr(), 0) } else { (start, length) };
        // SAFETY: there is one string, which is of the given length or, where that is zero, ends with a NUL.
        create(|status| unsafe { clCreateProgramWithSource(self.raw(), 1, &start, &length, status) }).map(Program)
    }

    #[track_caller]
    pub fn program_from_il(&self, il: &[u8]) -> Result<Program> {
        // SAFETY: the pointer and length are a slice's.
        create(|status| unsafe { clCreateProgramWithIL(self.raw(), il.as_ptr().cast(), il.len(), status) }).map(Program)
    }

    #[track_caller]
    pub fn program_from_binary(&self, device: Device, binary: &[u8]) -> Result<Program> {
        // SAFETY: each list has one entry, and the pointer and length are a slice's.
        let raw = create(|status| unsafe {
            clCreateProgramWithBinary(self.raw(), 1, &device.raw(), &binary.len(), &binary.as_ptr(), null_mut(), status)
        });
        raw.map(Program)
    }

    /// Builds a source for every device. The detail of an error is the build log.
    #[track_caller]
    pub fn build(&self, source: impl AsRef<[u8]>, options: &str) -> Result<Program> {
        self.program_from_source(source)?.built(options)
    }

    /// Compiles each source by itself, and links them. Both calls get the options.
    #[track_caller]
    pub fn compile_and_link(&self, sources: &[&str], options: &str) -> Result<Program> {
        let (options, mut units) = (c_string(options), Vec::new());
        for source in sources {
            let unit = self.program_from_source(source)?;
            // SAFETY: the program is live, the options are a C string, and there are no headers.
            let code =
                unsafe { clCompileProgram(unit.0, 0, null(), options.as_ptr(), 0, null(), null(), None, null_mut()) };
            unit.outcome(code)?;
            units.push(unit);
        }
        let (raws, mut code) = (Vec::from_iter(units.iter().map(|unit| unit.0)), CL_SUCCESS);
        let (count, options) = (raws.len() as cl_uint, options.as_ptr());
        // SAFETY: the list holds `count` live programs.
        let raw =
            unsafe { clLinkProgram(self.raw(), 0, null(), options, count, raws.as_ptr(), None, null_mut(), &mut code) };
        if raw.is_null() {
            check(code)?;
        }
        let linked = Program(raw);
        linked.outcome(code).map(|()| linked)
    }
}

impl Program {
    /// Builds for every device. The detail of an error is the build log.
    #[track_caller]
    pub fn build(&self, options: &str) -> Result {
        // SAFETY: the program is live, and the options are a C string.
        self.outcome(unsafe { clBuildProgram(self.0, 0, null(), c_string(options).as_ptr(), None, null_mut()) })
    }

    #[track_caller]
    fn outcome(&self, code: cl_int) -> Result {
        match code {
            CL_SUCCESS => Ok(()),
            code => Err(Error::new(code, self.log()?)),
        }
    }

    #[track_caller]
    pub fn built(self, options: &str) -> Result<Self> {
        self.build(options).map(|()| self)
    }

    /// An answer of `clGetProgramBuildInfo` for the first device.
    #[track_caller]
    pub fn build_info(&self, name: cl_program_build_info) -> Result<Vec<u8>> {
        let device = self.info_list::<usize>(CL_PROGRAM_DEVICES)?[0] as cl_device_id;
        // SAFETY: the handles are live, and `query` passes room for `size` bytes.
        query(|size, to, needed| unsafe { clGetProgramBuildInfo(self.0, device, name, size, to, needed) })
    }

    #[track_caller]
    pub fn log(&self) -> Result<String> {
        Ok(text(&self.build_info(CL_PROGRAM_BUILD_LOG)?))
    }

    /// The binary for the first device.
    #[track_caller]
    pub fn binary(&self) -> Result<Vec<u8>> {
        let sizes = self.info_list::<usize>(CL_PROGRAM_BINARY_SIZES)?;
        let mut binaries: Vec<_> = sizes.into_iter().map(|size| vec![0_u8; size]).collect();
        let mut starts: Vec<_> = binaries.iter_mut().map(|binary| binary.as_mut_ptr()).collect();
        let (size, to) = (size_of_val(&*starts), starts.as_mut_ptr().cast());
        // SAFETY: each pointer has room for the size that the driver gave for it.
        check(unsafe { clGetProgramInfo(self.0, CL_PROGRAM_BINARIES, size, to, null_mut()) })?;
        Ok(binaries.swap_remove(0))
    }

    #[track_caller]
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        // SAFETY: the program is live, and the name is a C string.
        create(|status| unsafe { clCreateKernel(self.0, c_string(name).as_ptr(), status) }).map(Kernel)
    }
}

/// What can be passed to a kernel: plain data by value, a memory object, or [`Local`].
///
/// # Safety
/// `value` gives a size and either null or a pointer to that many bytes, which live as long as `self`.
pub unsafe trait Arg {
    fn value(&self) -> (usize, *const c_void);
}

/// A local-memory argument of this many bytes.
pub struct Local(pub usize);

// SAFETY: these are the bytes of `self`.
unsafe impl<T: Pod> Arg for T {
    fn value(&self) -> (usize, *const c_void) {
        (size_of::<T>(), from_ref(self).cast())
    }
}

// SAFETY: these are the bytes of `self`, which is a transparent wrapper of the handle.
unsafe impl Arg for Memory {
    fn value(&self) -> (usize, *const c_void) {
        (size_of::<Self>(), from_ref(self).cast())
    }
}

// SAFETY: the memory object is a member of `self`.
unsafe impl<T> Arg for Buffer<T> {
    fn value(&self) -> (usize, *const c_void) {
        Memory::value(self)
    }
}

// SAFETY: the pointer is null.
unsafe impl Arg for Local {
    fn value(&self) -> (usize, *const c_void) {
        (self.0, null())
    }
}

impl Kernel {
    #[track_caller]
    pub fn set_arg(&self, index: cl_uint, arg: &dyn Arg) -> Result {
        let (size, value) = arg.value();
        // SAFETY: `Arg` vouches for the pointer, and a kernel is not shared between threads.
        check(unsafe { clSetKernelArg(self.0, index, size, value) })
    }

    #[track_caller]
    pub fn set_args(&self, args: &[&dyn Arg]) -> Result {
        for (index, arg) in (0..).zip(args) {
            self.set_arg(index, *arg)?;
        }
        Ok(())
    }

    /// An answer of `clGetKernelWorkGroupInfo`.
    #[track_caller]
    pub fn group_info<T: Pod>(&self, device: Device, name: cl_kernel_work_group_info) -> Result<T> {
        // SAFETY: the handles are live, and `query` passes room for `size` bytes.
        let call = |size, to, needed| unsafe { clGetKernelWorkGroupInfo(self.0, device.raw(), name, size, to, needed) };
        Ok(bytemuck::pod_read_unaligned(&query(call)?))
    }

    /// An answer of `clGetKernelArgInfo`.
    #[track_caller]
    pub fn arg_info(&self, index: cl_uint, name: cl_kernel_arg_info) -> Result<Vec<u8>> {
        // SAFETY: the kernel is live, and `query` passes room for `size` bytes.
        query(|size, to, needed| unsafe { clGetKernelArgInfo(self.0, index, name, size, to, needed) })
    }
}
