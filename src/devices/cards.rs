//! The cards in the PC's slots, for the few programs that the usual ones do not suit.

/// The video card, and the monitor on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "frontend", derive(clap::ValueEnum))]
#[cfg_attr(feature = "browser", derive(serde::Deserialize), serde(rename_all = "lowercase"))]
#[non_exhaustive]
pub enum VideoCard {
    /// A Super VGA, which also obeys a program that drives a CGA's or a Hercules card's ports
    #[default]
    Vga,
    /// A CGA on an RGB monitor, with composite colours only where a program asks for them in mode 6
    Cga,
    /// A CGA on a television
    Composite,
    /// A Hercules card
    Hercules,
    /// A Tandy 1000
    Tandy,
}

jitdos_jit::choice! { VideoCard { Vga, Cga, Composite, Hercules, Tandy } }

/// A model of the Sound Blaster. Each can do what the ones before it can.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "frontend", derive(clap::ValueEnum), value(rename_all = "lower"))]
#[cfg_attr(feature = "browser", derive(serde::Deserialize), serde(rename_all = "lowercase"))]
#[non_exhaustive]
pub enum BlasterModel {
    /// An AdLib alone
    None,
    /// Sound Blaster 1.5
    Sb1,
    /// Sound Blaster 2.0
    Sb2,
    /// Sound Blaster Pro 2
    SbPro,
    /// Sound Blaster 16
    #[default]
    Sb16,
}

jitdos_jit::choice! { BlasterModel { None, Sb1, Sb2, SbPro, Sb16 } }

/// The video and sound cards. Start from `Cards::default()` and assign to the fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(
    feature = "browser",
    derive(serde::Deserialize),
    serde(default, rename_all = "camelCase", deny_unknown_fields)
)]
#[non_exhaustive]
pub struct Cards {
    /// The video card.
    pub video: VideoCard,
    /// The Sound Blaster's model.
    pub blaster: BlasterModel,
    /// One of [`Self::BLASTER_IRQS`]. With any other, or none, the card finds the one that the program listens on.
    pub blaster_irq: Option<u8>,
    /// One of [`Self::BLASTER_DMAS`]. With any other, or none, the card finds the one that the program has set up.
    pub blaster_dma: Option<u8>,
    /// Whether to leave the Gravis UltraSound out.
    pub no_ultrasound: bool,
}

jitdos_jit::record! { Cards { video, blaster, blaster_irq, blaster_dma, no_ultrasound } }

impl Cards {
    /// The IRQs that a Sound Blaster can be fixed to.
    pub const BLASTER_IRQS: [u8; 5] = [2, 3, 5, 7, 10];
    /// The 8-bit DMA channels that it can be fixed to.
    pub const BLASTER_DMAS: [u8; 3] = [0, 1, 3];

    pub(super) const USUAL_IRQ: u8 = 7;
    pub(super) const USUAL_DMA: u8 = 1;
    pub(super) const HIGH_DMA: u8 = 5;
    pub(super) const ULTRASOUND_IRQ: u8 = 5;
    pub(super) const ULTRASOUND_DMA: u8 = 3;

    pub(super) fn fixed_irq(self) -> Option<u8> {
        self.blaster_irq.filter(|irq| Self::BLASTER_IRQS.contains(irq))
    }

    pub(super) fn fixed_dma(self) -> Option<u8> {
        self.blaster_dma.filter(|dma| Self::BLASTER_DMAS.contains(dma))
    }

    /// The environment variables by which DOS programs find the sound cards.
    pub(crate) fn variables(self) -> Vec<(String, String)> {
        let irq = self.fixed_irq().unwrap_or(Self::USUAL_IRQ);
        let dma = self.fixed_dma().unwrap_or(Self::USUAL_DMA);
        let model = match self.blaster {
            BlasterModel::None => None,
            BlasterModel::Sb1 => Some("T1".into()),
            BlasterModel::Sb2 => Some("T3".into()),
            BlasterModel::SbPro => Some("T4".into()),
            BlasterModel::Sb16 => Some(format!("H{} P330 T6", Self::HIGH_DMA)),
        };
        let mut variables = Vec::new();
        if let Some(model) = model {
            variables.push(("BLASTER".into(), format!("A220 I{irq} D{dma} {model}")));
        }
        if !self.no_ultrasound {
            let irq = Self::ULTRASOUND_IRQ;
            let dma = Self::ULTRASOUND_DMA;
            variables.push(("ULTRASND".into(), format!("240,{dma},{dma},{irq},{irq}")));
        }
        variables
    }
}
