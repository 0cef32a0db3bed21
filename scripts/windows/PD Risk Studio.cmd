@echo off
title PD Risk Studio
if not exist "%~dp0python\python.exe" goto zipped
echo Starting PD Risk Studio. It opens in your browser, and can take a minute the first time.
"%~dp0python\python.exe" -m pdrisk
if errorlevel 1 pause
exit /b

:zipped
echo PD Risk Studio must be unzipped first. Right-click the zip, choose "Extract All",
echo and then double-click "PD Risk Studio" in the new folder.
pause
