<?xml version="1.0"?>
<!DOCTYPE target SYSTEM "gdb-target.dtd">
<target version="1.0">
  <architecture>i8086</architecture>
  <osabi>none</osabi>
  <feature name="org.gnu.gdb.i386.core">
    <flags id="flags" size="4">
      <field name="CF" start="0" end="0"/>
      <field name="PF" start="2" end="2"/>
      <field name="AF" start="4" end="4"/>
      <field name="ZF" start="6" end="6"/>
      <field name="SF" start="7" end="7"/>
      <field name="TF" start="8" end="8"/>
      <field name="IF" start="9" end="9"/>
      <field name="DF" start="10" end="10"/>
      <field name="OF" start="11" end="11"/>
      <field name="VM" start="17" end="17"/>
    </flags>
    <reg name="eax" bitsize="32" type="uint32"/>
    <reg name="ecx" bitsize="32" type="uint32"/>
    <reg name="edx" bitsize="32" type="uint32"/>
    <reg name="ebx" bitsize="32" type="uint32"/>
    <reg name="esp" bitsize="32" type="uint32"/>
    <reg name="ebp" bitsize="32" type="uint32"/>
    <reg name="esi" bitsize="32" type="uint32"/>
    <reg name="edi" bitsize="32" type="uint32"/>
    <reg name="eip" bitsize="32" type="code_ptr"/>
    <reg name="eflags" bitsize="32" type="flags"/>
    <reg name="cs" bitsize="32" type="uint32"/>
    <reg name="ss" bitsize="32" type="uint32"/>
    <reg name="ds" bitsize="32" type="uint32"/>
    <reg name="es" bitsize="32" type="uint32"/>
    <reg name="fs" bitsize="32" type="uint32"/>
    <reg name="gs" bitsize="32" type="uint32"/>
    <reg name="st0" bitsize="80" type="i387_ext"/>
    <reg name="st1" bitsize="80" type="i387_ext"/>
    <reg name="st2" bitsize="80" type="i387_ext"/>
    <reg name="st3" bitsize="80" type="i387_ext"/>
    <reg name="st4" bitsize="80" type="i387_ext"/>
    <reg name="st5" bitsize="80" type="i387_ext"/>
    <reg name="st6" bitsize="80" type="i387_ext"/>
    <reg name="st7" bitsize="80" type="i387_ext"/>
    <reg name="fctrl" bitsize="32" type="uint32" group="float"/>
    <reg name="fstat" bitsize="32" type="uint32" group="float"/>
    <reg name="ftag" bitsize="32" type="uint32" group="float"/>
    <reg name="fiseg" bitsize="32" type="uint32" group="float"/>
    <reg name="fioff" bitsize="32" type="uint32" group="float"/>
    <reg name="foseg" bitsize="32" type="uint32" group="float"/>
    <reg name="fooff" bitsize="32" type="uint32" group="float"/>
    <reg name="fop" bitsize="32" type="uint32" group="float"/>
  </feature>
  <feature name="jitdos.segments">
    <reg name="ip" bitsize="32" type="uint32" group="general"/>
    <reg name="return" bitsize="32" type="code_ptr" group="system"/>
    <reg name="bits" bitsize="32" type="uint32" group="system"/>
    <reg name="cs_base" bitsize="32" type="uint32" group="system"/>
    <reg name="ss_base" bitsize="32" type="uint32" group="system"/>
    <reg name="ds_base" bitsize="32" type="uint32" group="system"/>
    <reg name="es_base" bitsize="32" type="uint32" group="system"/>
    <reg name="cr0" bitsize="32" type="uint32" group="system"/>
    <reg name="cr2" bitsize="32" type="uint32" group="system"/>
    <reg name="cr3" bitsize="32" type="uint32" group="system"/>
    <reg name="cr4" bitsize="32" type="uint32" group="system"/>
  </feature>
</target>
