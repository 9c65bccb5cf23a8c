//! A fault in words.

use pyroclast_compiler::checks::{Action, Fault, IN_TABLE, Location, Object, Point};
use pyroclast_compiler::clang::Source;
use pyroclast_compiler::descriptor::ArgumentKind;

use super::Run;
use crate::objects::program::Origin;
use crate::objects::shared::{Extent, ExtentKind};

/// A pointer from memory that is further than this from every allocation was not meant for any.
const FAR: u64 = 1 << 20;
/// Generated sources can have lines of any length.
const MAX_QUOTED: usize = 160;

/// What an access was aimed at.
enum Target {
    /// Its description, and whether it is read-only.
    Memory(String, bool),
    Freed(String),
    Null(String),
    Wild(u64),
}

fn place(location: &Location) -> String {
    match location {
        Location { line: 0, function, .. } => format!("{function} (no line is known)"),
        Location { file, line, column, .. } => format!("{file}:{line}:{column}"),
    }
}

fn named(kind: &str, name: &str, size: u64) -> String {
    if name.is_empty() { format!("a {kind} of {size} bytes") } else { format!("the {kind} {name}, of {size} bytes") }
}

fn deed(action: Option<Action>) -> String {
    let moves = |verb, bytes| format!("{verb} {bytes} byte{}", if bytes == 1 { "" } else { "s" });
    match action {
        Some(Action::Write { bytes }) => moves("writes", bytes),
        Some(Action::Read { bytes }) => moves("reads", bytes),
        Some(Action::Misaligned { alignment }) => format!("needs an address that is a multiple of {alignment}"),
        _ => "accesses memory".into(),
    }
}

fn target_in(extent: Extent, subject: &str) -> Target {
    let Extent { start, size, is_read_only, kind } = extent;
    let text = match kind {
        ExtentKind::Buffer => format!("{subject}a buffer of {size} bytes"),
        ExtentKind::Local => format!("{subject}{size} bytes of local memory"),
        ExtentKind::ProgramData => format!("{subject}the program's variables, of {size} bytes"),
        ExtentKind::Allocation | ExtentKind::Freed => format!("{subject}the {size} bytes allocated at {start:#x}"),
    };
    if kind == ExtentKind::Freed { Target::Freed(text) } else { Target::Memory(text, is_read_only) }
}

impl Run {
    fn point(&self, number: u32) -> Option<&Point> {
        self.checked.code.descriptor().checks.as_ref()?.points.get((number as usize).checked_sub(1)?)
    }

    /// Gives the place, and the whole message.
    pub(super) fn describe_access(&self, fault: &Fault) -> (String, String) {
        let (point, offset) = (self.point(fault.point), fault.offset);
        let action = point.map(|point| point.action);
        let (problem, aim) = match (self.target(fault), action) {
            (Target::Memory(text, _), Some(Action::Misaligned { .. })) => ("misaligned access", text),
            (Target::Memory(text, true), Some(Action::Write { .. })) => ("read-only memory", text),
            (Target::Memory(text, _), _) => ("out of bounds", text),
            (Target::Freed(text), _) => ("use after free", text),
            (Target::Null(text), _) => ("null pointer", text),
            (Target::Wild(address), _) => {
                let deed = format!("{} at {address:#x}, which is in no allocation", deed(action));
                return self.describe(point, "wild pointer", &deed, fault);
            }
        };
        self.describe(point, problem, &format!("{} at offset {offset} of {aim}", deed(action)), fault)
    }

    pub(super) fn describe_barrier(&self, fault: &Fault) -> (String, String) {
        let (own, firsts) = (self.point(fault.point), self.point(fault.object));
        let deed = match (own, firsts) {
            (Some(_), Some(other)) => {
                format!("waits here, while the group's first work-item waits at {}", place(&other.location))
            }
            (Some(_), None) => "waits here, while the group's first work-item has returned".into(),
            (None, _) => "returns, while the group's first work-item waits here".into(),
        };
        self.describe(own.or(firsts), "missed barrier", &deed, fault)
    }

    fn describe(&self, point: Option<&Point>, problem: &str, deed: &str, fault: &Fault) -> (String, String) {
        let (kernel, location) = (&self.checked.code.descriptor().name, point.map(|point| &point.location));
        let (place, Fault { global_id, local_id, .. }) = (location.map(place).unwrap_or_default(), fault);
        let quoted = location.and_then(|location| self.quote(location)).map(|line| format!("\n    {line}"));
        let message = format!(
            "{place}: {problem} in the kernel {kernel}\n  work-item {global_id:?}, local id {local_id:?}, {deed}{}",
            quoted.unwrap_or_default()
        );
        (place, message)
    }

    /// The line itself, as the user may have no file of a generated source.
    fn quote(&self, location: &Location) -> Option<String> {
        let Origin::Source(source) = &self.checked.program.origin else { return None };
        let lines = || source.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
        let renumbers = |line: &[u8]| {
            let directive = line.strip_prefix(b"#").unwrap_or_default().trim_ascii_start();
            directive.starts_with(b"line") || directive.first().is_some_and(u8::is_ascii_digit)
        };
        let is_known = location.file == Source::new(&[]).name && !lines().any(renumbers);
        let line = lines().nth((location.line as usize).checked_sub(1)?).filter(|_| is_known)?;
        Some(String::from_utf8_lossy(line).chars().take(MAX_QUOTED).collect())
    }

    fn target(&self, fault: &Fault) -> Target {
        let address_in =
            |extent: Option<Extent>| extent.map_or(0, |extent| extent.start).wrapping_add_signed(fault.offset);
        let is_near = |extent: &Extent| fault.offset.wrapping_add_unsigned(FAR).cast_unsigned() < extent.size + 2 * FAR;
        if fault.object & IN_TABLE != 0 {
            let extent = self.table.get((fault.object - IN_TABLE) as usize);
            return extent.filter(is_near).map_or(Target::Wild(address_in(extent)), |extent| target_in(extent, ""));
        }
        let kernel = self.checked.code.descriptor();
        let memory = |text| Target::Memory(text, false);
        match kernel.checks.as_ref().and_then(|checks| checks.objects.get(fault.object as usize)) {
            None | Some(Object::Nothing) => Target::Null("a pointer that is null or was never set".into()),
            Some(Object::Private { size }) => memory(named("private variable", "", *size)),
            Some(Object::Local { name, size }) => memory(named("local variable", name, *size)),
            Some(Object::Data(data)) => Target::Memory(named("variable", &data.name, data.size), data.is_read_only),
            Some(Object::SomePrivate) => memory("a private variable".into()),
            Some(Object::SomeLocal) => memory("a local variable".into()),
            Some(&Object::Argument(index)) => {
                let argument = kernel.arguments.get(index as usize);
                let name = argument.and_then(|argument| argument.info.as_ref()).filter(|info| !info.name.is_empty());
                let subject =
                    format!("argument {index}{}, ", name.map(|info| format!(" ({})", info.name)).unwrap_or_default());
                let Some(mut extent) = self.checked.arguments.get(index as usize).copied().flatten() else {
                    return Target::Null(subject + "which points to no memory");
                };
                extent.is_read_only |= argument.is_some_and(|argument| argument.kind == ArgumentKind::Constant);
                target_in(extent, &subject)
            }
        }
    }
}
