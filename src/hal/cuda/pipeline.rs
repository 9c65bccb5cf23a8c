//! Assembling a kernel's PTX, and loading the result.

use std::ffi::{CStr, CString, c_int};
use std::ptr::null_mut;
use std::sync::Arc;

use pyroclast_compiler::Target;
use pyroclast_compiler::back::ptx::{Specialisation, entry_point, specialise};
use pyroclast_compiler::cache::{Cache, KeyBuilder};

use super::api::{ModuleHandle, Status, given};
use super::context::Entered;
use super::gpu::CudaGpu;
use super::launch::{self, Function};
use super::suspects::Suspect;
use crate::cl::*;
use crate::hal::{Form, Native, Pipeline, PipelineSource, Report};
use crate::{Error, Result, ensure, error};

/// Of `CUfunction_attribute`.
const MAX_THREADS: c_int = 0;
const STATIC_SHARED_BYTES: c_int = 1;
const PRIVATE_BYTES: c_int = 3;
const REGISTERS: c_int = 4;
const MAX_DYNAMIC_SHARED_BYTES: c_int = 8;

const STACK_LIMIT: c_int = 0;
const PTX_INPUT: c_int = 1;
/// A kernel gets more local memory than this only on request.
const USUAL_SHARED_BYTES: u32 = 48 << 10;
/// The hardware's limit, less what the driver keeps of it.
const MAX_PRIVATE_BYTES: u64 = 511 << 10;
const MAX_STACK_BYTES: u64 = 16 << 10;

pub struct CudaPipeline {
    gpu: &'static CudaGpu,
    module: ModuleHandle,
    pub function: Function,
    pub suspect: Arc<Suspect>,
}

impl CudaPipeline {
    pub fn of(pipeline: &Pipeline) -> &Self {
        pipeline.native.get()
    }
}

impl Drop for CudaPipeline {
    fn drop(&mut self) {
        self.gpu.repeats.lock().forget(&self.suspect);
        // SAFETY: no command uses it any more.
        self.gpu.context.destroy(|api| unsafe { (api.unload_module)(self.module) });
    }
}

/// Runs a call that assembles, with the options that ask for its complaints: their count, names and values.
fn with_log<T>(call: impl FnOnce(u32, *mut c_int, *mut usize) -> Result<T, Status>) -> Result<T> {
    let mut log = vec![0_u8; 4096];
    let (mut names, mut values) = ([5, 6], [log.as_mut_ptr().expose_provenance(), log.len() - 1]);
    call(2, names.as_mut_ptr(), values.as_mut_ptr()).map_err(|status| {
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
        error!(CL_OUT_OF_RESOURCES, "{}", format!("{}\n{log}", Error::from(status).reason).trim_end())
    })
}

/// `image` is a cubin, or PTX that ends with NUL.
fn load(cuda: &Entered, image: &[u8]) -> Result<ModuleHandle> {
    with_log(|count, names, values| {
        // SAFETY: the context is current, and the image is whole.
        given(|out| unsafe { (cuda.load_module)(out, image.as_ptr(), count, names, values) })
    })
}

/// Only the driver's linker hands out what it has assembled.
fn assemble(cuda: &Entered, ptx: &[u8]) -> Result<Vec<u8>> {
    // SAFETY: the context is current. The options outlive the link, and the cubin is copied before it goes with that.
    with_log(|count, names, values| unsafe {
        let link = given(|out| (cuda.create_link)(count, names, values, out))?;
        let (mut start, mut size) = (std::ptr::null(), 0);
        let cubin =
            (cuda.add_to_link)(link, PTX_INPUT, ptx.as_ptr(), ptx.len(), c"kernel".as_ptr(), 0, null_mut(), null_mut())
                .result()
                .and_then(|()| (cuda.complete_link)(link, &mut start, &mut size).result())
                .map(|()| std::slice::from_raw_parts(start, size).to_vec());
        let _ = (cuda.destroy_link)(link);
        cubin
    })
}

/// Also tells whether the cache held it.
fn load_cached(gpu: &CudaGpu, cuda: &Entered, ptx: &[u8], cache: &Cache) -> Result<(ModuleHandle, bool)> {
    let profile = &gpu.adapter.profile;
    let key = KeyBuilder::new("cubin").add(profile.name.as_bytes()).add(profile.driver.as_bytes()).add(ptx).finish();
    let _claim = match cache.find_or_claim(&key, || load(cuda, &cache.get(&key)?).ok()) {
        Ok(module) => return Ok((module, true)),
        Err(claim) => claim,
    };
    let linked = assemble(cuda, ptx).and_then(|cubin| load(cuda, &cubin).inspect(|_| cache.put(&key, &cubin)));
    let loaded = linked.or_else(|error| {
        log::debug!("loading a kernel without the linker: {}", error.reason);
        load(cuda, ptx)
    });
    Ok((loaded?, false))
}

/// At a launch the driver sets private memory aside for every work-item that the device can hold. Were it to fail only
/// then, the stream could not go on. It cannot know what recursion takes, so that gets a share of the free memory.
fn provide_private_memory(gpu: &CudaGpu, cuda: &Entered, bytes: u64, is_recursive: bool) -> Result<()> {
    // SAFETY: the context is current.
    let set_aside = given(|out| unsafe { (cuda.get_limit)(out, STACK_LIMIT) })? as u64;
    if bytes <= set_aside && !is_recursive {
        return Ok(());
    }
    // SAFETY: as above.
    let free = given(|out| unsafe { (cuda.memory_info)(out, &mut 0) })? as u64 / gpu.adapter.resident_items.max(1);
    let room = (set_aside + free).min(MAX_PRIVATE_BYTES);
    ensure!(
        bytes <= room,
        CL_OUT_OF_RESOURCES,
        "it needs {bytes} bytes of private memory, and there is room for {room}"
    );
    let with_stack = (bytes + MAX_STACK_BYTES.min(free / 8)).min(room);
    if is_recursive && with_stack > set_aside {
        // SAFETY: as above.
        unsafe { (cuda.set_limit)(STACK_LIMIT, with_stack as usize) }.result()?;
    }
    Ok(())
}

pub fn create(gpu: &'static CudaGpu, source: &PipelineSource) -> Result<Pipeline> {
    let name = &source.kernel.descriptor.name;
    let refused = |cause: Error| error!(cause.code, "the kernel {name} cannot be loaded: {}", cause.reason);
    let Form { local_size, paired, .. } = source.form;
    let local_size = (local_size != Form::ANY_SIZE.local_size).then_some(local_size);
    let starts_early = matches!(source.target, Target::Ptx(target) if launch::starts_early(target, source.least_items));
    let specialisation = Specialisation { paired, modes: source.modes, local_size, starts_early };
    let mut ptx = specialise(source.kernel, &specialisation).into_bytes();
    ptx.push(0);
    create_from(gpu, source, &ptx, starts_early).map_err(refused)
}

fn create_from(gpu: &'static CudaGpu, source: &PipelineSource, ptx: &[u8], starts_early: bool) -> Result<Pipeline> {
    let (cuda, name) = (gpu.context.enter()?, &source.kernel.descriptor.name);
    let (module, from_cache) = match source.cache {
        Some(cache) => load_cached(gpu, &cuda, ptx, cache)?,
        None => (load(&cuda, ptx)?, false),
    };
    let mut pipeline = CudaPipeline { gpu, module, function: Function::default(), suspect: Suspect::new(name) };
    let entry = CString::new(entry_point(&source.kernel.descriptor)).expect("the name holds no NUL");
    // SAFETY: the module was loaded in this context.
    let handle = given(|out| unsafe { (cuda.get_function)(out, module, entry.as_ptr()) })?;
    pipeline.function = Function { handle, starts_early };
    // SAFETY: the function lasts as long as its module.
    let get = |attribute| given(|out| unsafe { (cuda.function_attribute)(out, attribute, handle) });
    if source.target.local_memory_bytes > USUAL_SHARED_BYTES {
        let bytes = source.target.local_memory_bytes as c_int - get(STATIC_SHARED_BYTES)?;
        // SAFETY: as above.
        unsafe { (cuda.set_function_attribute)(handle, MAX_DYNAMIC_SHARED_BYTES, bytes) }.result()?;
    }
    let (private_bytes, registers, max_group_size) = (get(PRIVATE_BYTES)?, get(REGISTERS)?, get(MAX_THREADS)? as u32);
    log::debug!("{name} takes {registers} registers and {private_bytes} bytes of private memory");
    provide_private_memory(gpu, &cuda, private_bytes as u64, source.kernel.descriptor.is_recursive)?;
    let report = Report { from_cache, registers: Some(registers as u32), private_bytes: Some(private_bytes as u32) };
    Ok(Pipeline { max_group_size, report, native: Native::new(pipeline) })
}
