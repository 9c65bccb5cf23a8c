//! The OpenCL calls that make up one step.

use std::ffi::c_void;
use std::ptr::{from_ref, null, null_mut};

use cl_client::sys::*;
use cl_client::{Event, Memory, Program, Queue, Result, check, create};

use crate::graph::{Action, MemoryClass, Part, ROW, Step, changed};
use crate::objects::Object;

pub const KERNELS: &str = "
    #define CHANGE(from) size_t i = get_global_id(0); to[to_start + i] = 3 * to[to_start + i] + (from) + number
    #define REST ulong start, global uint *to, ulong to_start, uint number
    kernel void from_pointer(global const uint *from, REST) { CHANGE(from[start + i]); }
    kernel void from_integer(ulong from, REST) { CHANGE(((global const uint *)from)[start + i]); }
    #ifdef __IMAGE_SUPPORT__
    kernel void from_image(read_only image2d_t from, REST) {
        CHANGE(read_imageui(from, (int2)(i % get_image_width(from), (start + i) / get_image_width(from))).x);
    }
    #endif";

/// A part of an object, as calls name it.
pub struct Operand {
    kind: MemoryClass,
    raw: *mut c_void,
    /// In bytes, as is the size.
    offset: usize,
    size: usize,
    /// Of an image.
    origin: [usize; 3],
    region: [usize; 3],
    _sub_buffer: Option<Memory>,
}

impl Operand {
    pub fn new(object: &Object, kind: MemoryClass, part: &Part) -> Result<Self> {
        let (raw, offset, size) = (object.raw(), 4 * part.words.start, 4 * part.words.len());
        let (origin, region) = ([0, part.words.start / ROW, 0], [ROW, part.words.len() / ROW, 1]);
        if !part.as_sub_buffer {
            return Ok(Operand { kind, raw, offset, size, origin, region, _sub_buffer: None });
        }
        let bytes = [offset, size];
        // SAFETY: the buffer is live, two sizes have the layout of a region, and the call gives a new reference.
        let memory = unsafe {
            let make = |status| clCreateSubBuffer(raw, 0, CL_BUFFER_CREATE_TYPE_REGION, bytes.as_ptr().cast(), status);
            Memory::from_raw(create(make)?)
        };
        Ok(Operand { kind, raw: memory.raw(), offset: 0, size, origin, region, _sub_buffer: Some(memory) })
    }

    fn address(&self) -> *mut c_void {
        self.raw.wrapping_byte_add(self.offset)
    }
}

/// Enqueues commands that each follow the one before.
pub struct Chain<'a> {
    pub queue: &'a Queue,
    pub needs_events: bool,
    /// What the next command waits for.
    pub waits: Vec<cl_event>,
    pub last: Option<Event>,
}

type Call<'a> = &'a mut dyn FnMut(cl_command_queue, cl_uint, *const cl_event, *mut cl_event) -> cl_int;

impl Chain<'_> {
    fn then(&mut self, call: Call) -> Result {
        let (mut event, list) = (null_mut(), if self.waits.is_empty() { null() } else { self.waits.as_ptr() });
        let place = if self.needs_events { &raw mut event } else { null_mut() };
        check(call(self.queue.raw(), self.waits.len() as cl_uint, list, place))?;
        // SAFETY: the call gave a new event.
        self.last = self.needs_events.then(|| unsafe { Event::from_raw(event) });
        self.waits = self.last.iter().map(Event::raw).collect();
        Ok(())
    }

    /// # Safety
    /// `host` has room for what the step reads or writes, and lasts until the queue has finished.
    pub unsafe fn step(
        &mut self,
        (number, step): (usize, &Step),
        places: [Option<&Operand>; 2],
        host: *mut c_void,
        program: &Program,
    ) -> Result {
        let blocking = step.blocking.into();
        // SAFETY: the caller's promise. A mapping has the size of its place, and is used only while it is open.
        unsafe {
            match (step.action, places) {
                (Action::Write, [_, Some(to)]) => self.write(host, to, blocking),
                (Action::Read, [Some(from), _]) => self.read(from, host, blocking),
                (Action::Fill, [_, Some(to)]) => self.fill(to, number as u32),
                (Action::Copy, [Some(from), Some(to)]) => self.copy(from, to),
                (Action::Relay, [Some(from), Some(to)]) => {
                    self.read(from, host, CL_FALSE).and_then(|()| self.write(host, to, blocking))
                }
                (Action::ChangeMapped, [_, Some(to)]) => {
                    self.mapped(to, CL_MAP_READ | CL_MAP_WRITE, CL_TRUE, |_, mapped| {
                        let words = std::slice::from_raw_parts_mut(mapped.cast::<u32>(), to.size / 4);
                        words.iter_mut().for_each(|word| *word = changed(*word, 0, number));
                        Ok(())
                    })
                }
                (Action::ReadMapped, [Some(from), _]) => self.mapped(from, CL_MAP_READ, CL_TRUE, |_, mapped| {
                    host.copy_from(mapped, from.size);
                    Ok(())
                }),
                (Action::FromMapping, [Some(from), Some(to)]) => {
                    self.mapped(from, CL_MAP_READ, blocking, |chain, mapped| chain.write(mapped, to, CL_FALSE))
                }
                (Action::IntoMapping { invalidates }, [Some(from), Some(to)]) => {
                    let flags = if invalidates { CL_MAP_WRITE_INVALIDATE_REGION } else { CL_MAP_WRITE };
                    self.mapped(to, flags, blocking, |chain, mapped| chain.read(from, mapped, CL_FALSE))
                }
                (Action::Kernel { hides_pointer }, [Some(from), Some(to)]) => {
                    self.launch(program, from, to, hides_pointer, number as u32)
                }
                (Action::Finish, _) => self.queue.finish(),
                _ => {
                    // With a wait list, a barrier would wait for nothing else.
                    let waits = std::mem::take(&mut self.waits);
                    self.then(&mut |q, n, list, event| clEnqueueBarrierWithWaitList(q, n, list, event))?;
                    self.waits.extend(waits);
                    self.then(&mut |q, n, list, event| clEnqueueMarkerWithWaitList(q, n, list, event))
                }
            }
        }
    }

    /// # Safety
    /// `host` has the size of the place until the command has finished.
    unsafe fn write(&mut self, host: *mut c_void, to: &Operand, blocking: cl_bool) -> Result {
        let (origin, region) = (to.origin.as_ptr(), to.region.as_ptr());
        // SAFETY: the caller's promise.
        self.then(&mut |q, n, list, event| unsafe {
            match to.kind {
                MemoryClass::Svm { .. } => clEnqueueSVMMemcpy(q, blocking, to.address(), host, to.size, n, list, event),
                MemoryClass::Image => {
                    clEnqueueWriteImage(q, to.raw, blocking, origin, region, 0, 0, host, n, list, event)
                }
                _ => clEnqueueWriteBuffer(q, to.raw, blocking, to.offset, to.size, host, n, list, event),
            }
        })
    }

    /// # Safety
    /// As for `write`.
    unsafe fn read(&mut self, from: &Operand, host: *mut c_void, blocking: cl_bool) -> Result {
        let (origin, region) = (from.origin.as_ptr(), from.region.as_ptr());
        // SAFETY: the caller's promise.
        self.then(&mut |q, n, list, event| unsafe {
            match from.kind {
                MemoryClass::Svm { .. } => {
                    clEnqueueSVMMemcpy(q, blocking, host, from.address(), from.size, n, list, event)
                }
                MemoryClass::Image => {
                    clEnqueueReadImage(q, from.raw, blocking, origin, region, 0, 0, host, n, list, event)
                }
                _ => clEnqueueReadBuffer(q, from.raw, blocking, from.offset, from.size, host, n, list, event),
            }
        })
    }

    fn fill(&mut self, to: &Operand, word: u32) -> Result {
        let (origin, region, colour) = (to.origin.as_ptr(), to.region.as_ptr(), [word; 4]);
        let pattern = colour.as_ptr().cast();
        // SAFETY: the place lies in a live object, and the driver copies the pattern during the call.
        self.then(&mut |q, n, list, event| unsafe {
            match to.kind {
                MemoryClass::Svm { .. } => clEnqueueSVMMemFill(q, to.address(), pattern, 4, to.size, n, list, event),
                MemoryClass::Image => clEnqueueFillImage(q, to.raw, pattern, origin, region, n, list, event),
                _ => clEnqueueFillBuffer(q, to.raw, pattern, 4, to.offset, to.size, n, list, event),
            }
        })
    }

    fn copy(&mut self, from: &Operand, to: &Operand) -> Result {
        let (source, target, region) = (from.origin.as_ptr(), to.origin.as_ptr(), to.region.as_ptr());
        // SAFETY: both places have one size, and lie in live objects.
        unsafe {
            if from.kind.is_svm() {
                return self.write(from.address(), to, CL_FALSE);
            } else if to.kind.is_svm() {
                return self.read(from, to.address(), CL_FALSE);
            }
            self.then(&mut |q, n, list, event| match (from.kind, to.kind) {
                (MemoryClass::Image, MemoryClass::Image) => {
                    clEnqueueCopyImage(q, from.raw, to.raw, source, target, region, n, list, event)
                }
                (MemoryClass::Image, _) => {
                    clEnqueueCopyImageToBuffer(q, from.raw, to.raw, source, region, to.offset, n, list, event)
                }
                (_, MemoryClass::Image) => {
                    clEnqueueCopyBufferToImage(q, from.raw, to.raw, from.offset, target, region, n, list, event)
                }
                _ => clEnqueueCopyBuffer(q, from.raw, to.raw, from.offset, to.offset, to.size, n, list, event),
            })
        }
    }

    fn mapped(
        &mut self,
        place: &Operand,
        flags: cl_map_flags,
        blocking: cl_bool,
        meanwhile: impl FnOnce(&mut Self, *mut c_void) -> Result,
    ) -> Result {
        let (origin, region, mut pitch) = (place.origin.as_ptr(), place.region.as_ptr(), 4 * ROW);
        let (&Operand { kind, raw, offset, size, .. }, mut mapped, mut status) = (place, place.address(), 0);
        // SAFETY: the place lies in a live object.
        self.then(&mut |q, n, list, event| unsafe {
            mapped = match kind {
                MemoryClass::Svm { .. } => return clEnqueueSVMMap(q, blocking, flags, mapped, size, n, list, event),
                MemoryClass::Image => {
                    let slice = null_mut();
                    clEnqueueMapImage(
                        q,
                        raw,
                        blocking,
                        flags,
                        origin,
                        region,
                        &mut pitch,
                        slice,
                        n,
                        list,
                        event,
                        &mut status,
                    )
                }
                _ => clEnqueueMapBuffer(q, raw, blocking, flags, offset, size, n, list, event, &mut status),
            };
            status
        })?;
        assert_eq!(pitch, 4 * ROW, "the rows of a mapped image have no padding");
        meanwhile(self, mapped)?;
        // SAFETY: this is the mapping.
        self.then(&mut |q, n, list, event| unsafe {
            match kind {
                MemoryClass::Svm { .. } => clEnqueueSVMUnmap(q, mapped, n, list, event),
                _ => clEnqueueUnmapMemObject(q, raw, mapped, n, list, event),
            }
        })
    }

    fn launch(&mut self, program: &Program, from: &Operand, to: &Operand, hides_pointer: bool, number: u32) -> Result {
        let name = if hides_pointer {
            "from_integer"
        } else if from.kind == MemoryClass::Image {
            "from_image"
        } else {
            "from_pointer"
        };
        let kernel = program.kernel(name)?;
        for (index, place, is_pointer) in [(0, from, !hides_pointer), (2, to, true)] {
            if place.kind.is_svm() && is_pointer {
                kernel.set_pointer(index, place.raw as usize)?;
            } else {
                kernel.set_arg(index, &(place.raw as usize))?;
            }
            kernel.set_arg(index + 1, &(place.offset / 4))?;
        }
        kernel.set_arg(4, &number)?;
        // SAFETY: the kernel is live, each list has its stated length, and the kernel keeps within the places.
        unsafe {
            if hides_pointer {
                let pointers = from_ref(&from.raw).cast();
                check(clSetKernelExecInfo(kernel.raw(), CL_KERNEL_EXEC_INFO_SVM_PTRS, size_of::<usize>(), pointers))?;
            }
            let (items, group) = (&(to.size / 4), &64);
            self.then(&mut |q, n, list, event| {
                clEnqueueNDRangeKernel(q, kernel.raw(), 1, null(), items, group, n, list, event)
            })
        }
    }
}
