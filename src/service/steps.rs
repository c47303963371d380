//! What a service leaves for the CPU to do when it runs under a virtual-8086 monitor, such as Windows or EMM386.
//!
//! The monitor must see a real IN, OUT or page fault, and may run other programs before it lets one through. So the
//! service only lists its accesses, and ROM code carries them out after it has returned. If it needs the result of one,
//! its changes to registers and memory are undone, and it is called again with the answers so far.

use crate::devices::vga::Extended;

/// A call's accesses beyond this many are dropped. Filling a screen with graphics characters takes half as many.
pub(crate) const MAX_STEPS: usize = 1 << 20;
/// A page that is missing after this many touches will stay so. One is not enough, since the monitor may run another
/// virtual machine just after it, and take the page away again.
const MAX_TOUCHES: usize = 4;

/// One instruction's work. Its answer is what it leaves in AL.
#[derive(Clone, Debug)]
pub(crate) enum Step {
    Input {
        port: u16,
    },
    Output {
        port: u16,
        value: u8,
    },
    OutputWord {
        port: u16,
        value: u16,
    },
    Load {
        linear: u32,
    },
    /// Reads before it writes, which loads the VGA's latches.
    Store {
        linear: u32,
        byte: u8,
    },
    FillWords {
        linear: u32,
        word: u16,
        count: u16,
    },
    CopyBytes {
        from: u32,
        to: u32,
        count: u16,
    },
    /// Writes a byte back as it is.
    Touch {
        linear: u32,
    },
    EnableInterrupts,
    FinishMode(Box<NewMode>),
}

jitdos_jit::choice! {
    Step {
        Input { port }, Output { port, value }, OutputWord { port, value }, Load { linear }, Store { linear, byte },
        FillWords { linear, word, count }, CopyBytes { from, to, count }, Touch { linear }, EnableInterrupts,
        FinishMode(mode)
    }
}

/// The part of a mode set that no port of a VGA carries. It counts only if the monitor let these registers reach the card.
#[derive(Clone, Debug)]
pub(crate) struct NewMode {
    pub(crate) crtc: [u8; 25],
    pub(crate) extended: Option<Extended>,
    pub(crate) keeps_memory: bool,
}

jitdos_jit::record! { NewMode { crtc, extended, keeps_memory } }

/// The accesses of one call of a service.
#[derive(Default)]
pub(crate) struct Steps {
    /// The answer of each step that has been carried out for earlier calls.
    pub(crate) answers: Vec<u8>,
    /// The steps that come after those.
    pub(crate) pending: Vec<Step>,
    /// Whether the service keeps all its state in registers and guest memory, and so can be undone at any point.
    pub(crate) is_repeatable: bool,
    /// Whether this call is to be undone and made again.
    pub(crate) must_repeat: bool,
    /// The pages that the guest has been made to touch, once for each time.
    pub(crate) touched: Vec<u32>,
    /// How many steps this call has listed.
    listed: usize,
    has_memory_steps: bool,
}

impl Steps {
    pub(crate) fn new(answers: Vec<u8>, touched: Vec<u32>, is_repeatable: bool) -> Self {
        Self { answers, touched, is_repeatable, ..Self::default() }
    }

    /// Lists a step, and gives its answer if it has been carried out already.
    pub(crate) fn push(&mut self, step: Step) -> Option<u8> {
        if self.must_repeat {
            return None;
        }
        self.has_memory_steps |= !matches!(step, Step::Input { .. } | Step::Output { .. } | Step::OutputWord { .. });
        let answer = self.answers.get(self.listed).copied();
        if answer.is_none() && self.listed < MAX_STEPS {
            self.pending.push(step);
        }
        self.listed += 1;
        answer
    }

    /// Lists a step whose answer is needed. If there is none yet, the call will be made again.
    pub(crate) fn ask(&mut self, step: Step) -> Option<u8> {
        let answer = self.push(step);
        self.must_repeat |= answer.is_none() && self.listed <= MAX_STEPS;
        answer
    }

    /// Whether a touch may yet bring this page in.
    pub(crate) fn may_touch(&self, page: u32) -> bool {
        self.touched.iter().filter(|&&touched| touched == page).count() < MAX_TOUCHES
    }

    /// Whether a direct access to video memory would overtake one that is listed.
    pub(crate) fn has_memory_steps(&self) -> bool {
        self.has_memory_steps
    }
}
