//! From the X server's key codes to symbols, by its XKB keyboard map, and from those to the PC's keys.

use x11rb::connection::RequestConnection;
use x11rb::errors::ReplyError;
use x11rb::protocol::xkb::{self, ConnectionExt as _, KeySymMap, KeyType, MapPart};
use x11rb::protocol::xproto::{KeyButMask, Keycode, ModMask};
use x11rb::rust_connection::RustConnection;
use xkeysym::{Keysym, key};

use crate::frontend::keyboard::{self, FOREIGN};
use crate::machine::Key;

/// The keys that type characters have the PC's scan codes plus this as their X11 key codes.
const KEY_CODE_OFFSET: u8 = 8;
/// Where an event's state has the number of the layout that is in use, in two bits.
const GROUP_SHIFT: u16 = 13;

/// The other keys are known by their symbols, since servers number them differently and users remap them.
const NAMED: &[(u32, &str)] = &[
    (key::Escape, "esc"),
    (key::BackSpace, "backspace"),
    (key::Tab, "tab"),
    (key::Return, "enter"),
    (key::Control_L, "ctrl"),
    (key::Control_R, "rctrl"),
    (key::Shift_L, "shift"),
    (key::Shift_R, "rshift"),
    (key::Alt_L, "alt"),
    (key::Alt_R, "ralt"),
    (key::Caps_Lock, "capslock"),
    (key::Num_Lock, "numlock"),
    (key::Scroll_Lock, "scrolllock"),
    (key::Pause, "pause"),
    (key::Break, "pause"),
    (key::Up, "up"),
    (key::Down, "down"),
    (key::Left, "left"),
    (key::Right, "right"),
    (key::Home, "home"),
    (key::End, "end"),
    (key::Page_Up, "pageup"),
    (key::Page_Down, "pagedown"),
    (key::Insert, "insert"),
    (key::Delete, "delete"),
    (key::KP_Divide, "kpslash"),
    (key::KP_Enter, "kpenter"),
];

/// The symbols of every key, in each layout (XKB's *group*) and with each combination of modifiers (its *level*).
#[derive(Default)]
pub(super) struct Keymap {
    first_code: Keycode,
    keys: Vec<KeySymMap>,
    types: Vec<KeyType>,
}

impl Keymap {
    /// Asks the server to report each change of the map, and to repeat a held key without releasing it.
    pub(super) fn subscribe(server: &RustConnection) -> Result<(), ReplyError> {
        let device = xkb::ID::USE_CORE_KBD.into();
        server.xkb_use_extension(1, 0)?.reply()?;
        let changes = xkb::EventType::NEW_KEYBOARD_NOTIFY | xkb::EventType::MAP_NOTIFY;
        let parts = MapPart::KEY_TYPES | MapPart::KEY_SYMS;
        server.xkb_select_events(device, xkb::EventType::default(), changes, parts, parts, &Default::default())?;
        let repeat = xkb::PerClientFlag::DETECTABLE_AUTO_REPEAT;
        let none = xkb::BoolCtrl::default();
        server.xkb_per_client_flags(device, repeat, repeat, none, none, none)?.reply()?;
        Ok(())
    }

    pub(super) fn fetch(server: &RustConnection) -> Result<Self, ReplyError> {
        let request = xkb::GetMapRequest {
            device_spec: xkb::ID::USE_CORE_KBD.into(),
            full: MapPart::KEY_TYPES | MapPart::KEY_SYMS,
            ..Default::default()
        };
        let reply = server.send_trait_request_with_reply(request)?.reply()?;
        Ok(Self {
            first_code: reply.first_key_sym,
            keys: reply.map.syms_rtrn.unwrap_or_default(),
            types: reply.map.types_rtrn.unwrap_or_default(),
        })
    }

    /// The key's symbol under the modifiers and the layout of an event's `state`.
    pub(super) fn symbol(&self, code: Keycode, state: KeyButMask) -> Option<Keysym> {
        let key = self.keys.get(usize::from(code.checked_sub(self.first_code)?))?;
        let bits = u16::from(state);
        let groups = usize::from(key.group_info & 0x0F);
        let group = usize::from(bits >> GROUP_SHIFT & 3).checked_rem(groups)?;
        let kind = self.types.get(usize::from(key.kt_index[group]))?;
        let modifiers = bits & u16::from(kind.mods_mask);
        let entry = kind.map.iter().find(|entry| entry.active && u16::from(entry.mods_mask) == modifiers);
        let level = entry.map_or(0, |entry| usize::from(entry.level));
        let symbol = Keysym::new(*key.syms.get(group * usize::from(key.width) + level)?);
        // Caps Lock makes capitals on a key whose levels take no account of it.
        let is_capital = state.contains(KeyButMask::LOCK) && !kind.mods_mask.contains(ModMask::LOCK);
        let capital = symbol.key_char().filter(|_| is_capital).and_then(|small| small.to_uppercase().next());
        Some(capital.filter(|capital| capital.is_alphabetic()).map_or(symbol, Keysym::from_char))
    }

    /// The character that the key types. The keypad types none, since its meaning follows the PC's own Num Lock.
    pub(super) fn character(&self, code: Keycode, state: KeyButMask) -> Option<char> {
        let symbol = self.symbol(code, state).filter(|symbol| !symbol.is_keypad_key())?;
        symbol.key_char().filter(|character| !character.is_control())
    }
}

pub(super) fn pc_key(code: u8, plain: Keysym) -> Option<Key> {
    if let Some((_, name)) = NAMED.iter().find(|&&(symbol, _)| symbol == plain.raw()) {
        return keyboard::named(name);
    }
    match (plain.raw(), code.wrapping_sub(KEY_CODE_OFFSET)) {
        (key::F1..=key::F12, _) => keyboard::function((plain.raw() - key::F1) as u8 + 1),
        _ if plain.is_modifier_key() => None,
        (_, scan_code @ (0x02..=0x39 | 0x47..=0x53 | 0x56)) => Some(Key::new(scan_code)),
        _ => plain.key_char().map(|character| keyboard::typing(character).map_or(FOREIGN, |(key, _)| key)),
    }
}
