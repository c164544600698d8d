<?php
// MediaWiki's settings. What an administrator may change is in etc/wiki.conf.
$service = getenv( 'SERVICE' );
$own = parse_ini_file( "$service/etc/wiki.conf", false, INI_SCANNER_RAW );

// A client on a Unix socket has no address, and MediaWiki needs one.
$_SERVER['REMOTE_ADDR'] = '127.0.0.1';

$wgSitename = 'Handbook';
$wgServer = 'http://localhost';
$wgScriptPath = $own['prefix'];
$wgSecretKey = hash( 'sha256', $own['password'] );
$wgDefaultSkin = 'monobook';
wfLoadSkin( 'MonoBook' );

$wgDBtype = 'postgres';
$wgDBserver = "$service/run";
$wgDBname = 'postgres';
$wgDBmwschema = 'mediawiki';
$wgDBuser = $own['user'];
$wgDBpassword = $own['password'];

$wgGroupPermissions['*']['read'] = false;
$wgGroupPermissions['*']['edit'] = false;
$wgGroupPermissions['*']['createaccount'] = false;
// The passwords are random, so more rounds would only slow each login.
$wgPasswordConfig['pbkdf2']['cost'] = '1000';

$wgCacheDirectory = $wgTmpDirectory = "$service/run";
$wgLocalisationCacheConf['store'] = 'array';
$wgMainCacheType = $wgParserCacheType = CACHE_NONE;
$wgSessionCacheType = CACHE_DB;
$wgJobRunRate = 0;
$wgEnableEmail = false;
$wgDBerrorLog = "$service/log/wiki.log";
$wgDebugLogGroups = [ 'exception' => $wgDBerrorLog ];
