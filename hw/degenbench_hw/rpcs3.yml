Core:
  # The LLVM decoder accepts breakpoints and then ignores them.
  PPU Decoder: Interpreter (static)
  SPU Decoder: Interpreter (static)
  SPU Cache: false
  LLVM Precompilation: false
  # RPCS3 asks for firmware as long as any of these is left to be loaded from it.
  Libraries Control: [
    "libaacenc.sprx:hle", "libaacenc_spurs.sprx:hle", "libac3dec.sprx:hle", "libac3dec2.sprx:hle",
    "libadec2.sprx:hle", "libadec_internal.sprx:hle", "libad_async.sprx:hle",
    "libad_billboard_util.sprx:hle", "libad_core.sprx:hle", "libapostsrc_mini.sprx:hle",
    "libasfparser2_astd.sprx:hle", "libat3dec.sprx:hle", "libat3multidec.sprx:hle",
    "libatrac3multi.sprx:hle", "libatrac3plus.sprx:hle", "libatxdec2.sprx:hle",
    "libavcdec.sprx:hle", "libavcenc.sprx:hle", "libavcenc_small.sprx:hle",
    "libavchatjpgdec.sprx:hle", "libbeisobmf.sprx:hle", "libbemp2sys.sprx:hle",
    "libcelp8dec.sprx:hle", "libcelp8enc.sprx:hle", "libcelpdec.sprx:hle", "libcelpenc.sprx:hle",
    "libddpdec.sprx:hle", "libdivxdec.sprx:hle", "libdtslbrdec.sprx:hle", "libfiber.sprx:hle",
    "libfont.sprx:hle", "libfontFT.sprx:hle", "libfreetype.sprx:hle", "libfreetypeTT.sprx:hle",
    "libfs.sprx:hle", "libfs_155.sprx:hle", "libgcm_sys.sprx:hle", "libgifdec.sprx:hle",
    "libhttp.sprx:hle", "libjpgdec.sprx:hle", "libjpgenc.sprx:hle", "libkey2char.sprx:hle",
    "libl10n.sprx:hle", "liblv2.sprx:hle", "liblv2coredump.sprx:hle",
    "liblv2dbg_for_cex.sprx:hle", "libm2bcdec.sprx:hle", "libm4aacdec.sprx:hle",
    "libm4aacdec2ch.sprx:hle", "libm4hdenc.sprx:hle", "libm4venc.sprx:hle", "libmp3dec.sprx:hle",
    "libmp4.sprx:hle", "libmpl1dec.sprx:hle", "libmvcdec.sprx:hle", "libnet.sprx:hle",
    "libpngdec.sprx:hle", "libpngenc.sprx:hle", "libresc.sprx:hle", "librudp.sprx:hle",
    "libsail.sprx:hle", "libsail_avi.sprx:hle", "libsail_rec.sprx:hle", "libsjvtd.sprx:hle",
    "libsmvd2.sprx:hle", "libsmvd4.sprx:hle", "libspurs_jq.sprx:hle", "libsre.sprx:hle",
    "libssl.sprx:hle", "libsvc1d.sprx:hle", "libsync2.sprx:hle", "libusbd.sprx:hle",
    "libusbpspcm.sprx:hle", "libvpost.sprx:hle", "libvpost2.sprx:hle", "libwmadec.sprx:hle"]
Video:
  Renderer: "Null"
Audio:
  Renderer: "Null"
Input/Output:
  Keyboard: "Null"
  Mouse: "Null"
Net:
  Internet enabled: Disconnected
  PSN status: Disconnected
  UPNP Enabled: false
Miscellaneous:
  GDB Server: {{address}}
