//! Linux's boot protocol, from version 2.02. The kernel starts in its real-mode setup code, which asks the BIOS itself.

use std::sync::Arc;

use jitdos_jit::{Seg, SegOff};

use super::error::KernelError;
use super::{MIB, Parts, dword, terminated, word};
use crate::bios::Loader;
use crate::service::Call;

// The fields of the setup header.
const SETUP_SECTS: usize = 0x1F1;
const SYSSIZE: usize = 0x1F4;
const VID_MODE: usize = 0x1FA;
const HEADER: usize = 0x202;
const VERSION: usize = 0x206;
const TYPE_OF_LOADER: usize = 0x210;
const LOADFLAGS: usize = 0x211;
const RAMDISK_IMAGE: usize = 0x218;
const RAMDISK_SIZE: usize = 0x21C;
const HEAP_END_PTR: usize = 0x224;
const CMD_LINE_PTR: usize = 0x228;
const INITRD_ADDR_MAX: usize = 0x22C;
const XLOADFLAGS: usize = 0x236;
const CMDLINE_SIZE: usize = 0x238;
const PREF_ADDRESS: usize = 0x258;
const INIT_SIZE: usize = 0x260;

const LOADED_HIGH: u8 = 0x01;
const CAN_USE_HEAP: u8 = 0x80;
const XLF_KERNEL_64: u16 = 0x0001;
const UNDEFINED_LOADER: u8 = 0xFF;

const SECTOR: usize = 512;
const PAGE: u64 = 4096;
/// Where the setup code goes. With its heap, its stack and the command line it has 60 KiB.
const SETUP: SegOff = SegOff::new(0x9000, 0);
const SETUP_ENTRY: SegOff = SegOff::new(0x9020, 0);
const MAX_SETUP_SIZE: usize = 0x8000;
const STACK_TOP: u16 = 0xE000;
const COMMAND_LINE: SegOff = SegOff::new(0x9000, STACK_TOP);
const MAX_COMMAND_LINE: u32 = 0xFFF;
/// Where the rest of a zImage goes. It must end below the setup code.
const LOW_ADDRESS: u32 = 0x1_0000;

/// The version of the protocol, if the file is a Linux kernel.
pub(super) fn version(file: &[u8]) -> Option<u16> {
    word(file, VERSION).filter(|_| file[HEADER..].starts_with(b"HdrS"))
}

pub(super) fn is_64_bit(file: &[u8]) -> bool {
    version(file) >= Some(0x020C) && word(file, XLOADFLAGS).is_some_and(|flags| flags & XLF_KERNEL_64 != 0)
}

/// Earlier kernels could also be copied to a floppy, and boot themselves.
pub(super) fn needs_loader(file: &[u8]) -> bool {
    version(file) >= Some(0x0204)
}

pub(super) struct Linux {
    image: Arc<[u8]>,
    /// The start of the image, with the header filled in but for the initrd's address.
    setup: Vec<u8>,
    /// Where the rest of it goes.
    address: u32,
    command_line: String,
    initrd: Vec<u8>,
    /// The end of the memory that the kernel unpacks itself in.
    unpacked_end: u64,
    /// The end of the memory in which it can find an initrd.
    initrd_limit: u64,
}

impl Linux {
    pub(super) fn new(Parts { image, arguments, modules, .. }: Parts) -> Result<Self, KernelError> {
        let version = version(&image).filter(|&version| version >= 0x0202);
        let version = version.ok_or(KernelError::Damaged("its boot protocol is older than Linux 2.4's"))?;
        let sectors = if image[SETUP_SECTS] == 0 { 4 } else { usize::from(image[SETUP_SECTS]) };
        let setup = image.get(..(sectors + 1) * SECTOR).filter(|setup| setup.len() <= MAX_SETUP_SIZE);
        let mut setup = setup.ok_or(KernelError::Damaged("its setup code has an impossible size"))?.to_vec();
        let field = |offset, since| dword(&image, offset).filter(|_| version >= since);

        let size = (image.len() - setup.len()) as u64;
        let address = if setup[LOADFLAGS] & LOADED_HIGH == 0 { LOW_ADDRESS } else { MIB as u32 };
        if field(SYSSIZE, 0x0204).is_some_and(|paragraphs| u64::from(paragraphs) > size.div_ceil(16)) {
            return Err(KernelError::Damaged("it is shorter than its header says"));
        }
        if address == LOW_ADDRESS && size > (SETUP.linear() - LOW_ADDRESS).into() {
            return Err(KernelError::Damaged("it is too large for a zImage"));
        }
        let most = field(CMDLINE_SIZE, 0x0206).unwrap_or(255).min(MAX_COMMAND_LINE) as usize;
        if arguments.len() > most {
            return Err(KernelError::LongCommandLine { length: arguments.len(), most });
        }
        // An older kernel does not say how far it unpacks.
        let unpacked_end = match field(PREF_ADDRESS, 0x020A).zip(field(INIT_SIZE, 0x020A)) {
            Some((start, length)) => (u64::from(start).max(MIB) + u64::from(length)).max(MIB + size),
            None => MIB + 4 * size,
        };
        let initrd_limit = u64::from(field(INITRD_ADDR_MAX, 0x0203).unwrap_or(0x37FF_FFFF)) + 1;

        // Linux unpacks archives that follow one another, if each starts at a multiple of four bytes.
        let mut initrd = Vec::new();
        for module in modules {
            initrd.resize(initrd.len().next_multiple_of(4), 0);
            initrd.extend(module.bytes);
        }
        if !initrd.is_empty() && unpacked_end + initrd.len() as u64 > initrd_limit {
            return Err(KernelError::Damaged("its header leaves no room for so large an initrd"));
        }

        setup[TYPE_OF_LOADER] = UNDEFINED_LOADER;
        setup[LOADFLAGS] |= CAN_USE_HEAP;
        let mut put = |offset: usize, bytes: &[u8]| setup[offset..][..bytes.len()].copy_from_slice(bytes);
        put(HEAP_END_PTR, &(STACK_TOP - SECTOR as u16).to_le_bytes());
        put(CMD_LINE_PTR, &COMMAND_LINE.linear().to_le_bytes());
        put(RAMDISK_SIZE, &(initrd.len() as u32).to_le_bytes());
        if let Some(mode) = video_mode(&arguments) {
            put(VID_MODE, &mode.to_le_bytes());
        }
        Ok(Self { image, setup, address, command_line: arguments, initrd, unpacked_end, initrd_limit })
    }

    pub(super) fn memory_needed(&self) -> u64 {
        self.unpacked_end.next_multiple_of(PAGE) + (self.initrd.len() as u64).next_multiple_of(PAGE)
    }
}

/// The last `vga=`, which is for the loader to read.
fn video_mode(arguments: &str) -> Option<u16> {
    match arguments.split_whitespace().filter_map(|word| word.strip_prefix("vga=")).next_back()? {
        "normal" => Some(0xFFFF),
        "ext" => Some(0xFFFE),
        "ask" => Some(0xFFFD),
        hex if let Some(digits) = hex.strip_prefix("0x") => u16::from_str_radix(digits, 16).ok(),
        decimal => decimal.parse().ok(),
    }
}

impl Loader for Linux {
    fn start(&self, call: &mut Call) {
        let top = self.initrd_limit.min(call.memory.size().into());
        let initrd = (top.saturating_sub(self.initrd.len() as u64) / PAGE * PAGE) as u32;
        call.memory.set_a20(true);
        call.memory.write(SETUP.linear(), &self.setup);
        call.memory.write_u32(SETUP.linear() + RAMDISK_IMAGE as u32, if self.initrd.is_empty() { 0 } else { initrd });
        call.memory.write(COMMAND_LINE.linear(), &terminated(&self.command_line));
        call.memory.write(self.address, &self.image[self.setup.len()..]);
        call.memory.write(initrd, &self.initrd);
        for segment in Seg::ALL {
            call.cpu.set_seg(segment, SETUP.segment);
        }
        call.cpu.set_esp(STACK_TOP.into());
        call.cpu.set_flags(0);
        call.cpu.jump(SETUP_ENTRY);
    }
}
