//! Running a graph on its threads, and judging the outcome.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Mutex, OnceLock};
use std::thread;
use std::time::Duration;

use cl_client::sys::*;
use cl_client::{Event, Info, Program, Queue, Result, Session};

use crate::commands::{Chain, KERNELS, Operand};
use crate::graph::{Action, Graph, MemoryClass, Part, words};
use crate::objects::Object;

/// Only a driver that never destroys an object takes this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// Runs graphs on the first OpenCL device.
pub struct Tester {
    cl: Session,
    program: Program,
    kinds: Vec<MemoryClass>,
}

/// An object, from its first use to its last.
struct Slot<'a> {
    object: Option<Object<'a>>,
    uses_left: usize,
}

#[derive(Default)]
struct Progress {
    reached: OnceLock<()>,
    enqueued: OnceLock<Option<Event>>,
    host: Mutex<Vec<u32>>,
}

struct Run<'a> {
    tester: &'a Tester,
    graph: &'a Graph,
    queues: Vec<Queue>,
    slots: Vec<Mutex<Slot<'a>>>,
    gates: Vec<Option<Event>>,
    progress: Vec<Progress>,
    gone: Sender<()>,
}

impl Tester {
    pub fn open() -> Result<Self> {
        let cl = Session::open()?;
        let svm: cl_device_svm_capabilities = cl.device.info(CL_DEVICE_SVM_CAPABILITIES).unwrap_or(0);
        let mut kinds = vec![MemoryClass::Buffer, MemoryClass::Buffer, MemoryClass::Pinned];
        kinds.extend([true, false].map(|aligned| MemoryClass::HostPointer { aligned }));
        kinds.extend((cl.device.info::<cl_bool>(CL_DEVICE_IMAGE_SUPPORT)? != CL_FALSE).then_some(MemoryClass::Image));
        kinds.extend((svm & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER != 0).then_some(MemoryClass::Svm { fine: false }));
        kinds.extend((svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER != 0).then_some(MemoryClass::Svm { fine: true }));
        Ok(Self { program: cl.build(KERNELS, "")?, cl, kinds })
    }

    pub fn describe(&self, seed: u64) -> String {
        let Graph { queues, objects, steps, .. } = Graph::new(seed, &self.kinds);
        let steps: String = steps.iter().enumerate().map(|(number, step)| format!("{number}: {step:?}\n")).collect();
        format!("out of order: {queues:?}\nobjects: {objects:?}\n{steps}")
    }

    pub fn check(&self, seed: u64) -> Result<(), String> {
        let (graph, (gone, all_gone)) = (Graph::new(seed, &self.kinds), mpsc::channel());
        let results = Run::new(self, &graph, gone)
            .and_then(Run::run)
            .map_err(|error| format!("{error} {}", self.cl.messages()))?;
        for (number, (got, expected)) in results.iter().zip(&graph.expected).enumerate() {
            if let Some(at) = got.iter().zip(expected).position(|(got, expected)| got != expected) {
                return Err(format!("word {at} of step {number} is {:#x}, expected {:#x}", got[at], expected[at]));
            }
        }
        match all_gone.recv_timeout(PATIENCE) {
            Err(RecvTimeoutError::Disconnected) => Ok(()),
            _ => Err("a released memory object was not destroyed".into()),
        }
    }
}

impl<'a> Run<'a> {
    fn new(tester: &'a Tester, graph: &'a Graph, gone: Sender<()>) -> Result<Self> {
        let cl = &tester.cl;
        let queue =
            |&is_free: &bool| cl.queue(cl.device, if is_free { CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE } else { 0 });
        let uses =
            |object| graph.steps.iter().flat_map(|step| step.parts()).filter(|part| part.object == object).count();
        Ok(Run {
            tester,
            graph,
            queues: graph.queues.iter().map(queue).collect::<Result<_>>()?,
            slots: (0..graph.objects.len())
                .map(|object| Mutex::new(Slot { object: None, uses_left: uses(object) }))
                .collect(),
            gates: graph
                .steps
                .iter()
                .map(|step| step.gate.map(|_| cl.user_event()).transpose())
                .collect::<Result<_>>()?,
            progress: graph.steps.iter().map(|_| Progress::default()).collect(),
            gone,
        })
    }

    /// Gives the host's memory of each step.
    fn run(self) -> Result<Vec<Vec<u32>>> {
        let (this, steps) = (&self, || self.graph.steps.iter().enumerate());
        let enqueued = thread::scope(|scope| {
            let open = |number: usize, delay| {
                this.progress[number].reached.wait();
                thread::sleep(Duration::from_micros(delay));
                this.gates[number].iter().try_for_each(|gate| gate.set_status(CL_COMPLETE))
            };
            // A thread goes on after an error, as the others wait for its steps.
            let work = |thread| {
                let own = steps().filter(|(_, step)| step.thread == thread);
                own.map(|(number, _)| this.step(number)).collect::<Vec<_>>().into_iter().collect()
            };
            let gated = steps().filter_map(|(number, step)| Some((number, step.gate?)));
            let mut threads: Vec<_> = gated.map(|(number, delay)| scope.spawn(move || open(number, delay))).collect();
            threads.extend((0..self.graph.threads).map(|thread| scope.spawn(move || work(thread))));
            threads.into_iter().try_for_each(|thread| thread.join().expect("no thread panics"))
        });
        self.queues.iter().try_for_each(Queue::finish).and(enqueued)?;
        Ok(self.progress.into_iter().map(|step| step.host.into_inner().expect("no thread panics")).collect())
    }

    fn step(&self, number: usize) -> Result {
        let step = &self.graph.steps[number];
        let mut waits = Vec::from_iter(self.gates[number].as_ref().map(Event::raw));
        for &(earlier, waits_for_it) in &step.after {
            waits.extend(self.progress[earlier].enqueued.wait().as_ref().filter(|_| waits_for_it).map(Event::raw));
        }
        self.progress[number].reached.get_or_init(|| ());
        let needs_events = step.has_event || self.graph.queues[step.queue];
        let mut chain = Chain { queue: &self.queues[step.queue], needs_events, waits, last: None };
        let outcome = self.enqueue(number, &mut chain);
        self.progress[number].enqueued.get_or_init(|| chain.last);
        outcome.and(step.parts().try_for_each(|part| self.let_go(part.object)))
    }

    fn enqueue(&self, number: usize, chain: &mut Chain) -> Result {
        let step = &self.graph.steps[number];
        let place = |part: &Option<Part>| part.as_ref().map(|part| self.place(part)).transpose();
        let (from, to) = (place(&step.from)?, place(&step.to)?);
        let mut host = self.progress[number].host.lock().expect("no thread panics");
        let size = step.parts().next().map_or(0, |part| part.words.len());
        *host = if step.action == Action::Write { words(number, size) } else { vec![0; size] };
        // SAFETY: the vector has the step's size, and is left alone until the queues have finished.
        unsafe {
            chain.step((number, step), [from.as_ref(), to.as_ref()], host.as_mut_ptr().cast(), &self.tester.program)
        }?;
        let is_awaited_elsewhere =
            self.graph.steps.iter().any(|later| later.queue != step.queue && later.after.contains(&(number, true)));
        if is_awaited_elsewhere { chain.queue.flush() } else { Ok(()) }
    }

    fn place(&self, part: &Part) -> Result<Operand> {
        let ((kind, size), mut slot) =
            (self.graph.objects[part.object], self.slots[part.object].lock().expect("no thread panics"));
        let object = match &slot.object {
            Some(object) => object,
            None => slot.object.insert(Object::new(&self.tester.cl, kind, &words(part.object, size), &self.gone)?),
        };
        Operand::new(object, kind, part)
    }

    /// After the last use, a new object takes the memory if the driver has freed that too soon.
    fn let_go(&self, object: usize) -> Result {
        let ((kind, size), mut slot) =
            (self.graph.objects[object], self.slots[object].lock().expect("no thread panics"));
        slot.uses_left -= 1;
        if slot.uses_left == 0 {
            slot.object = None;
            Object::new(&self.tester.cl, kind, &vec![0xbad_0bad; size], &self.gone)?;
        }
        Ok(())
    }
}
