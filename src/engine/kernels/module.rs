//! An executable loaded on a device: its program-scope data, and its kernels.

use std::ptr::NonNull;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use pyroclast_compiler::descriptor::KernelDescriptor;
use pyroclast_compiler::executable::Kernel;
use pyroclast_compiler::{Executable, Unit};

use super::BoundImages;
use super::forecast::Paces;
use super::spill::SpillBuffer;
use super::tailoring::{Cut, Tailoring};
use super::variants::Variants;
use crate::engine::layout::Layout;
use crate::engine::{Engine, HostWindow, Lease, Storage, transfer};
use crate::hal::Form;
use crate::{Result, hal};

/// A program with more is likely a library, of which few kernels ever run.
const MAX_KERNELS_AHEAD: usize = 64;
/// To tailor a kernel, all of its program's SPIR-V is translated again.
const MAX_WORDS_TAILORED: usize = 1 << 20;

pub struct Module {
    pub engine: &'static Engine,
    pub executable: Arc<Executable>,
    /// What it was made from, if its kernels may be tailored.
    pub(super) units: Option<Vec<Unit>>,
    /// For each kernel, as is `paces`.
    variants: Vec<(Variants, Tailoring)>,
    pub(super) paces: Vec<Paces>,
    data: OnceLock<Data>,
    pub(super) spill_buffer: SpillBuffer,
    /// Whether the initialisers have been recorded.
    pub(crate) initialised: AtomicBool,
    pub(super) lease: Lease,
}

/// The program-scope variables and constants.
pub(crate) struct Data {
    pub storage: Arc<Storage>,
    /// Where they start, which may need more alignment than the storage has.
    pub address: u64,
}

impl Module {
    pub(crate) fn new(engine: &'static Engine, executable: Arc<Executable>, units: &[Unit]) -> Arc<Self> {
        let words = units.iter().map(|unit| unit.spirv.len()).sum();
        let variants = executable.kernels.iter().map(|_| Default::default()).collect();
        Arc::new(Module {
            engine,
            paces: executable.kernels.iter().map(|_| Paces::default()).collect(),
            executable,
            units: (1..=MAX_WORDS_TAILORED).contains(&words).then(|| units.to_vec()),
            variants,
            data: OnceLock::new(),
            spill_buffer: SpillBuffer::default(),
            initialised: false.into(),
            lease: Lease::default(),
        })
    }

    /// The same executable, with data of its own.
    pub(crate) fn copy_for(&self, engine: &'static Engine) -> Arc<Self> {
        Module::new(engine, self.executable.clone(), self.units.as_deref().unwrap_or_default())
    }

    fn compiles_ahead(&self) -> bool {
        self.engine.profile.compiles_ahead && self.executable.kernels.len() <= MAX_KERNELS_AHEAD
    }

    /// Starts on the pipelines that the kernels' first launches will need, on all cores.
    pub(crate) fn compile_ahead(self: &Arc<Self>) {
        for code in self.codes(|kernel| !kernel.is_initialiser).filter(|_| self.compiles_ahead()) {
            code.first_form().into_iter().for_each(|form| code.compile_in_background(form, BoundImages::default()));
        }
    }

    /// Only the device's assembler can judge inline assembly, and programs find out what it takes by building.
    pub(crate) fn check_assembly(self: &Arc<Self>) -> Result<()> {
        let codes = || self.codes(|kernel| !kernel.is_initialiser && kernel.has_assembly);
        codes().skip(1).for_each(|code| code.compile_in_background(Form::ANY_SIZE, BoundImages::default()));
        codes().try_for_each(|code| code.pipeline(Form::ANY_SIZE, &BoundImages::default()).map(drop))
    }

    pub fn code(self: &Arc<Self>, name: &str) -> Option<Code> {
        self.codes(KernelDescriptor::is_visible).find(|code| code.descriptor().name == name)
    }

    pub fn kernel_names(self: &Arc<Self>) -> Vec<String> {
        self.codes(KernelDescriptor::is_visible).map(|code| code.descriptor().name.clone()).collect()
    }

    pub(crate) fn codes(self: &Arc<Self>, is_wanted: fn(&KernelDescriptor) -> bool) -> impl Iterator<Item = Code> {
        let indices = 0..self.executable.kernels.len();
        let wanted = indices.filter(move |&index| is_wanted(&self.executable.kernels[index].descriptor));
        wanted.map(|index| Code { module: self.clone(), index, tailored: None })
    }

    /// Puts the data on the device on first use, so the caller must hold no lock.
    pub(crate) fn data(&self) -> Result<&Data> {
        if let Some(data) = self.data.get() {
            return Ok(data);
        }
        let initial = &self.executable.data;
        let alignment = initial.alignment.max(hal::ALIGNMENT);
        let size = initial.size.max(1).saturating_add(alignment - hal::ALIGNMENT);
        let storage = Storage::new(self.engine, size)?;
        let address = storage.allocation.address().next_multiple_of(alignment);
        let mut image = vec![0; size as usize];
        let bytes = &mut image[(address - storage.allocation.address()) as usize..];
        bytes[..initial.bytes.len()].copy_from_slice(&initial.bytes);
        for &offset in &initial.relocations {
            let word = bytes[offset as usize..].first_chunk_mut().expect("a relocation lies within the data");
            *word = u64::from_le_bytes(*word).wrapping_add(address).to_le_bytes();
        }
        // SAFETY: the image has this size, and has been read by the time that `initialise` returns.
        let host = unsafe { HostWindow::new(NonNull::from(&mut image[..]).cast(), Layout::packed(0, [size, 1, 1])) };
        transfer::initialise(&storage, host, [size, 1, 1])?;
        Ok(self.data.get_or_init(|| Data { storage, address }))
    }
}

/// One kernel of a module.
#[derive(Clone)]
pub struct Code {
    pub module: Arc<Module>,
    pub(super) index: usize,
    /// Which of its tailorings and which form of that, unless it is the general kernel.
    pub(super) tailored: Option<(usize, usize)>,
}

impl Code {
    pub fn descriptor(&self) -> &KernelDescriptor {
        &self.kernel().descriptor
    }

    #[inline]
    pub(super) fn kernel(&self) -> &Kernel {
        self.cut().map_or_else(|| &self.module.executable.kernels[self.index], |cut| &cut.kernel)
    }

    pub(super) fn tailoring(&self) -> &Tailoring {
        &self.module.variants[self.index].1
    }

    fn cut(&self) -> Option<&Cut> {
        self.tailored.and_then(|(place, number)| self.tailoring().made[place].get()?.cut(number))
    }

    /// `None` where sub-groups are not offered.
    pub fn sub_group_size(&self) -> Option<u32> {
        let offered = self.module.engine.target.sub_group_sizes.first().copied();
        self.descriptor().attributes.required_sub_group_size.or(offered)
    }

    pub(super) fn variants(&self) -> &Variants {
        self.cut().map_or(&self.module.variants[self.index].0, |cut| &cut.variants)
    }

    /// Waits for what [`Module::compile_ahead`] began, since applications time their first launch too.
    pub(crate) fn await_first_pipeline(&self) {
        if let Some(form) = self.first_form().filter(|_| self.module.compiles_ahead()) {
            // The launch tries again, and can report a failure.
            let _ = self.pipeline(form, &BoundImages::default());
        }
    }
}
