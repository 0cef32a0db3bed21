@echo off
if not exist "%~dp0python\python.exe" goto zipped
"%~dp0python\python.exe" -m pdrisk %*
exit /b %ERRORLEVEL%

:zipped
echo PD Risk Studio must be unzipped first, and this file must stay in its folder.
exit /b 2
