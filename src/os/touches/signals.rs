//! Touches as `SIGSEGV`. The handler may be on a small stack, so a thread of ours does the work.

use std::ffi::{c_int, c_void};
use std::io;
use std::mem::zeroed;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Condvar, LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};

use super::{answer, keeper_at, outcome};
use crate::os::{fork, threads};

/// The handler that ours displaced.
static DISPLACED: OnceLock<libc::sigaction> = OnceLock::new();
static CLOSINGS: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy, PartialEq)]
enum Mail {
    Nothing,
    /// An address, and the thread that touched it.
    Question(u64, libc::pid_t),
    Answer(bool),
}

/// These locks never allocate, and no thread touches watched pages while it holds one.
static MAILBOX: Mutex<Mail> = Mutex::new(Mail::Nothing);
static CHANGED: Condvar = Condvar::new();

fn await_mail(is_wanted: impl Fn(Mail) -> bool) -> MutexGuard<'static, Mail> {
    let mail = MAILBOX.lock().unwrap_or_else(PoisonError::into_inner);
    CHANGED.wait_while(mail, |mail| !is_wanted(*mail)).unwrap_or_else(PoisonError::into_inner)
}

fn post(mut mailbox: MutexGuard<Mail>, mail: Mail) {
    *mailbox = mail;
    CHANGED.notify_all();
}

fn serve() {
    let mut last = None;
    loop {
        let mailbox = await_mail(|mail| matches!(mail, Mail::Question(..)));
        let Mail::Question(address, thread) = *mailbox else { continue };
        // A thread that faults again on pages that have stayed open is doing something else wrong.
        let question = (address, thread, CLOSINGS.load(SeqCst));
        post(mailbox, Mail::Answer(last.replace(question) != Some(question) && answer(address)));
    }
}

fn ask(address: u64) -> bool {
    // SAFETY: the call only reads an id.
    post(await_mail(|mail| mail == Mail::Nothing), Mail::Question(address, unsafe { libc::gettid() }));
    let mailbox = await_mail(|mail| matches!(mail, Mail::Answer(_)));
    let is_open = *mailbox == Mail::Answer(true);
    post(mailbox, Mail::Nothing);
    is_open
}

/// Before pages are closed. Sets our handler the first time, and fails if another has taken its place since,
/// which might not pass faults on.
pub fn handle() -> io::Result<()> {
    static HAS_THREAD: LazyLock<bool> = LazyLock::new(|| threads::spawn("pyroclast-touch", serve).is_ok());
    CLOSINGS.fetch_add(1, SeqCst);
    if !*HAS_THREAD {
        return Err(io::Error::other("no thread can be started"));
    }
    // SAFETY: zeros are an action with no flags and an empty mask, and the library is never unloaded.
    unsafe {
        let (mut ours, mut now): (libc::sigaction, libc::sigaction) = (zeroed(), zeroed());
        ours.sa_sigaction = on_fault as *const () as usize;
        ours.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        outcome(libc::sigaction(libc::SIGSEGV, null(), &mut now))?;
        if now.sa_sigaction == ours.sa_sigaction {
            return Ok(());
        }
        DISPLACED.set(now).map_err(|_| io::Error::other("the application has its own handler of SIGSEGV"))?;
        outcome(libc::sigaction(libc::SIGSEGV, &ours, null_mut()))
    }
}

unsafe extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the system gives the signal's details, and the displaced handler has the type that its flags tell.
    unsafe {
        let (address, errno) = ((*info).si_addr().addr() as u64, *libc::__errno_location());
        let is_ours = (*info).si_code > 0 && !fork::is_child() && keeper_at(address).is_some() && ask(address);
        *libc::__errno_location() = errno;
        if is_ours {
            return;
        }
        let displaced = DISPLACED.wait();
        match displaced.sa_sigaction {
            libc::SIG_DFL | libc::SIG_IGN => {
                libc::signal(signal, libc::SIG_DFL);
                libc::raise(signal);
            }
            handler if displaced.sa_flags & libc::SA_SIGINFO == 0 => {
                std::mem::transmute::<usize, unsafe extern "C" fn(c_int)>(handler)(signal)
            }
            handler => std::mem::transmute::<usize, Handler>(handler)(signal, info, context),
        }
    }
}

type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
