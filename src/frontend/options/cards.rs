//! The options that choose the PC's cards.

use clap::Args;

use crate::devices::cards::{BlasterModel, Cards, VideoCard};

#[derive(Debug, Args)]
pub(in crate::frontend) struct CardOptions {
    /// The video card
    #[arg(long, value_name = "CARD", default_value = "vga", ignore_case = true)]
    video: VideoCard,
    /// The Sound Blaster's model
    #[arg(long, value_name = "MODEL", default_value = "sb16", ignore_case = true)]
    blaster: BlasterModel,
    /// Always use this IRQ: 2, 3, 5, 7 or 10 [default: the one that the program listens on]
    #[arg(long, value_name = "N", value_parser = |text: &str| one_of(&Cards::BLASTER_IRQS, text))]
    blaster_irq: Option<u8>,
    /// Always use this 8-bit DMA channel: 0, 1 or 3 [default: the one that the program sets up]
    #[arg(long, value_name = "N", value_parser = |text: &str| one_of(&Cards::BLASTER_DMAS, text))]
    blaster_dma: Option<u8>,
    /// Leave the Gravis UltraSound out
    #[arg(long)]
    no_ultrasound: bool,
}

impl CardOptions {
    pub(in crate::frontend) fn chosen(&self) -> Cards {
        let &Self { video, blaster, blaster_irq, blaster_dma, no_ultrasound } = self;
        Cards { video, blaster, blaster_irq, blaster_dma, no_ultrasound }
    }
}

fn one_of(choices: &[u8], text: &str) -> Result<u8, String> {
    let names: Vec<String> = choices.iter().map(u8::to_string).collect();
    text.trim().parse().ok().filter(|number| choices.contains(number)).ok_or(format!("use one of {}", names.join(", ")))
}
