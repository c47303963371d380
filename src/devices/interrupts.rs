//! The CPU's interrupt line, which comes from the 8259s, through the APICs if the PC has those.

use super::Devices;
use super::apic::Apic;
use super::power::Request;
use crate::clock::Time;

impl Devices {
    /// Whether the line is high.
    #[inline]
    pub(crate) fn is_interrupting(&mut self) -> bool {
        match &mut self.apic {
            None => self.pic.is_pending(),
            Some(apic) => {
                apic.follow(&mut self.pic);
                apic.is_pending()
            }
        }
    }

    /// The CPU takes the interrupt, and learns its vector.
    pub(crate) fn acknowledge_interrupt(&mut self) -> u8 {
        match &mut self.apic {
            None => self.pic.acknowledge(),
            Some(apic) => apic.acknowledge(&mut self.pic),
        }
    }

    /// Whether the local APIC has an NMI or an INIT for the CPU.
    #[inline]
    pub(crate) fn has_signal(&self) -> bool {
        self.apic.as_ref().is_some_and(|apic| apic.local.has_nmi || apic.local.has_init)
    }

    /// Takes those: an INIT becomes a request for a reset, and the answer says whether there was an NMI.
    pub(crate) fn take_nmi(&mut self) -> bool {
        let Some(apic) = &mut self.apic else { return false };
        if std::mem::take(&mut apic.local.has_init) {
            self.request.get_or_insert(Request::Reset);
        }
        std::mem::take(&mut apic.local.has_nmi)
    }

    /// Lets the guest reach the APICs' registers, if there are any.
    pub(crate) fn access_apic<T>(&mut self, access: impl FnOnce(&mut Apic) -> T) -> Option<T> {
        let apic = self.apic.as_mut()?;
        apic.follow(&mut self.pic);
        let answer = access(apic);
        self.note_chips_deadline();
        Some(answer)
    }

    pub(super) fn advance_apic(&mut self, now: Time) {
        if let Some(apic) = &mut self.apic {
            apic.local.advance(now);
        }
    }
}
